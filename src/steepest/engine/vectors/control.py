"""The loops and branches that run in the compiled program.

Inside a kernel, Python's own ``for`` and ``if`` run during compilation: they unroll and specialise.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba.core import cgutils

from .values import INT64, Value, builder, integer

if TYPE_CHECKING:
    from .arrays import Array

# Kernels are unrolled and vectorised by hand. LLVM's attempts only slow the compilation.
_LOOP_HINTS = ("llvm.loop.unroll.disable", "llvm.loop.disable_nonforced")


class Variable:
    """A value that changes from one turn of a ``loop`` to the next. It lives in a register."""

    def __init__(self, start: Value) -> None:
        self._slot = cgutils.alloca_once(builder.get(), start.type)
        self.value = start

    @property
    def value(self) -> Value:
        return Value(builder.get().load(self._slot))

    @value.setter
    def value(self, new: Value) -> None:
        builder.get().store(new.ir, self._slot)


def loop_while(condition: Callable[[], Value]) -> Iterator[None]:
    """``while``, written as ``for _ in loop_while(lambda: ...)``."""
    emit = builder.get()
    test, body, end = (emit.append_basic_block(name) for name in ("test", "body", "end"))
    emit.branch(test)
    emit.position_at_end(test)
    emit.cbranch(condition().ir, body, end)
    emit.position_at_end(body)
    yield
    hints = [emit.module.add_metadata([hint]) for hint in _LOOP_HINTS]
    node = ir.MDValue(emit.module, hints, name=str(len(emit.module.metadata)))
    node.operands = (node, *hints)
    emit.branch(test).set_metadata("llvm.loop", node)
    emit.position_at_end(end)


def loop(start: Value | int, stop: Value | int, step: Value | int = 1) -> Iterator[Value]:
    """``range``, with a positive step."""
    counter = Variable(integer(start))
    for _ in loop_while(lambda: counter.value < integer(stop)):
        index = counter.value
        yield index
        counter.value = Value(builder.get().add(index.ir, integer(step).ir, flags=["nsw"]))


def vectors(array: Array) -> Iterator[tuple[Value, Value]]:
    """The row and first column of each vector of a matrix."""
    for row in loop(0, array.rows):
        for column in loop(0, array.columns, array.lanes):
            yield row, column


def when(condition: Value) -> Any:
    """``if``, as a ``with`` block. ``when(~condition)`` is its ``else``."""
    return builder.get().if_then(condition.ir)


def cases(selector: Value, options: Iterable[int]) -> Iterator[int]:
    """Compile the loop's body once for each option, and run the one that ``selector`` equals."""
    emit = builder.get()
    end = emit.append_basic_block("cases.end")
    switch = emit.switch(integer(selector).ir, end)
    for option in options:
        block = emit.append_basic_block("case")
        switch.add_case(INT64(int(option)), block)
        emit.position_at_end(block)
        yield option
        emit.branch(end)
    emit.position_at_end(end)


def choose(code: Value, table: dict[str, Any]) -> Iterator[Any]:
    """``cases`` over a table of rules. A rule's code is its position."""
    rules = list(table.values())
    for position in cases(code, range(len(rules))):
        yield rules[position]


def code_of(name: str, table: dict[str, Any]) -> int:
    return list(table).index(name)


def strips(array: Array, widest: int) -> Iterator[tuple[Value, range]]:
    """Cut a matrix's columns into strips of at most ``widest`` vectors, as even as can be.

    Yields a strip's first column, and how far from there each of its vectors starts. Their number
    is known while compiling, so that a row of the strip can stay in registers.
    """
    total = (array.columns + (array.lanes - 1)) // array.lanes
    count = (total + (widest - 1)) // widest
    done = Variable(integer(0))
    for strip in loop(0, count):
        first = done.value
        size = (total - first) // (count - strip)
        done.value = first + size
        for width in cases(size, range(1, widest + 1)):
            yield first * array.lanes, range(0, width * array.lanes, array.lanes)
