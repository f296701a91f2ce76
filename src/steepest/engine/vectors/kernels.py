"""The ``kernel`` decorator, and the loops and branches that kernels are written with.

Inside a kernel, Python's own ``for`` and ``if`` run during compilation: they unroll and
specialise. ``loop``, ``when`` and ``cases`` are the ones that run in the compiled program.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator
from types import SimpleNamespace
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .values import FLOAT64, INT64, Array, Value, builder, integer

Record = SimpleNamespace


def kernel(function: Callable[..., Value | None]) -> Any:
    """Make a function of ``Value``s, ``Array``s, records and tuples callable from Numba code.

    If it is annotated to return a ``Value``, the caller gets a float.
    """
    signature = inspect.signature(function)
    returns = types.float64 if signature.return_annotation is Value else types.none

    def generate(context: Any, ir_builder: ir.IRBuilder, called: Any, arguments: Any) -> ir.Value:
        token = builder.set(ir_builder)
        try:
            pairs = zip(called.args, arguments, strict=True)
            result = function(*(_wrap(context, kind, argument) for kind, argument in pairs))
            return context.get_dummy_value() if result is None else result.astype(FLOAT64).ir
        finally:
            builder.reset(token)

    def infer_types(_: Any, *kinds: types.Type) -> Any:
        return returns(*kinds), generate

    typing_context = inspect.Parameter("_", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = [typing_context, *signature.parameters.values()]
    infer_types.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    infer_types.__name__, infer_types.__doc__ = function.__name__, function.__doc__
    return intrinsic(infer_types)


def _wrap(context: Any, kind: Any, argument: ir.Value) -> Any:
    emit = builder.get()
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, emit, argument)
        shape, strides = (
            [Value(size) for size in cgutils.unpack_tuple(emit, sizes)]
            for sizes in (array.shape, array.strides)
        )
        return Array(array.data, context.get_data_type(kind.dtype), shape, strides)
    if isinstance(kind, types.Record):
        fields = {}
        for name, field in kind.members:
            element = context.get_data_type(field)
            address = cgutils.get_record_member(emit, argument, kind.offset(name), element)
            fields[name] = Value(emit.load(address))
        return Record(**fields)
    if hasattr(kind, "instance_class"):  # A named tuple.
        items = zip(kind.types, cgutils.unpack_tuple(emit, argument), strict=True)
        return kind.instance_class(*(_wrap(context, *item) for item in items))
    return Value(argument)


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


def loop(start: Value | int, stop: Value | int, step: Value | int = 1) -> Iterator[Value]:
    """``range`` in the compiled program."""
    bounds = (integer(bound).ir for bound in (start, stop, step))
    with cgutils.for_range_slice(builder.get(), *bounds) as (index, _):
        yield Value(index)
    # Kernels are unrolled and vectorised by hand. LLVM's attempts only slow the compilation.
    module, back_edge = builder.get().module, index.incomings[-1][1].terminator
    hints = [module.add_metadata([f"llvm.loop.{hint}"]) for hint in _LOOP_HINTS]
    node = ir.MDValue(module, hints, name=str(len(module.metadata)))
    node.operands = (node, *hints)
    back_edge.set_metadata("llvm.loop", node)


_LOOP_HINTS = ("unroll.disable", "disable_nonforced")


def vectors(array: Array) -> Iterator[tuple[Value, Value]]:
    """The row and first column of each vector of a matrix."""
    for row in loop(0, array.shape[0]):
        for column in loop(0, array.shape[1], array.lanes):
            yield row, column


def when(condition: Value) -> Any:
    """``if`` in the compiled program, as a ``with`` block."""
    return builder.get().if_then(condition.ir)


def cases(selector: Value, options: Iterable[int]) -> Iterator[int]:
    """Compile the loop's body once for each option, and run the one that ``selector`` equals."""
    emit = builder.get()
    end = emit.append_basic_block("cases.end")
    switch = emit.switch(integer(selector).ir, end)
    for option in options:
        block = emit.append_basic_block("case")
        switch.add_case(INT64(option), block)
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


def strips(array: Array, widest: int) -> Iterator[list[Value]]:
    """Cut a matrix's columns into strips of at most ``widest`` vectors, as even as can be.

    Yields the first column of each vector in the strip, so that a strip can stay in registers.
    """
    total = (array.shape[1] + (array.lanes - 1)) // array.lanes
    count = (total + (widest - 1)) // widest
    done = Variable(integer(0))
    for strip in loop(0, count):
        first = done.value
        size = (total - first) // (count - strip)
        done.value = first + size
        for width in cases(size, range(1, widest + 1)):
            yield [(first + vector) * array.lanes for vector in range(width)]
