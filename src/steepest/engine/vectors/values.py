"""Numbers and vectors whose operators write LLVM instructions."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from llvmlite import ir
from numba.core import cgutils

BOOLEAN, BYTE, INT32, INT64 = (ir.IntType(width) for width in (1, 8, 32, 64))
FLOAT32, FLOAT64 = ir.FloatType(), ir.DoubleType()

builder: ContextVar[ir.IRBuilder] = ContextVar("builder")


def _is_zero(number: Value | float) -> bool:
    return isinstance(number, int) and number == 0


def _arithmetic(on_floats: str, on_integers: str, reflected: bool = False) -> Any:
    def operator(self: Value, other: Value | float) -> Value:
        if on_integers in ("add", "sub") and not (reflected or self.is_float) and _is_zero(other):
            return self  # Slices do this often, and every instruction takes time to compile.
        left, right = _alike(other, self) if reflected else _alike(self, other)
        if left.is_float:
            # Fusing a multiply with an add is the only liberty: NaN and order are kept.
            return Value(getattr(builder.get(), on_floats)(left.ir, right.ir, flags=["contract"]))
        return Value(getattr(builder.get(), on_integers)(left.ir, right.ir))

    return operator


def _comparison(symbol: str) -> Any:
    def operator(self: Value, other: Value | float) -> Value:
        left, right = _alike(self, other)
        compare = builder.get().fcmp_ordered if left.is_float else builder.get().icmp_signed
        return Value(compare(symbol, left.ir, right.ir))

    return operator


class Value:
    """A number or a vector. Beside a vector, a number stands for itself in every lane."""

    def __init__(self, instruction: ir.Value) -> None:
        self.ir = instruction
        self.type = instruction.type
        self.lanes: int | None = getattr(self.type, "count", None)
        self.element = self.type.element if self.lanes else self.type
        self.is_float = not isinstance(self.element, ir.IntType)

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", reflected=True)
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", reflected=True)
    __floordiv__, __mod__ = _arithmetic("", "udiv"), _arithmetic("", "urem")  # Of no negatives.
    __and__, __or__ = _arithmetic("", "and_"), _arithmetic("", "or_")
    __xor__ = _arithmetic("", "xor")
    __lshift__, __rshift__ = _arithmetic("", "shl"), _arithmetic("", "lshr")
    __lt__, __gt__, equals = _comparison("<"), _comparison(">"), _comparison("==")
    __le__, __ge__ = _comparison("<="), _comparison(">=")

    def __invert__(self) -> Value:
        return Value(builder.get().not_(self.ir))

    def __neg__(self) -> Value:
        return Value(builder.get().fneg(self.ir))

    def __abs__(self) -> Value:
        return call("llvm.fabs", self)

    def __bool__(self) -> bool:
        raise TypeError("a kernel's values are not known while it is compiled: use `when`")

    def astype(self, element: ir.Type) -> Value:
        """The same numbers in another type."""
        if element == self.element:
            return self
        wider = bits(element) > bits(self.element)
        if self.element == BOOLEAN:
            name = "zext" if isinstance(element, ir.IntType) else "uitofp"
        elif isinstance(element, ir.IntType):
            name = "fptosi" if self.is_float else "sext" if wider else "trunc"
        else:
            name = "sitofp" if not self.is_float else "fpext" if wider else "fptrunc"
        return Value(getattr(builder.get(), name)(self.ir, self._shaped(element)))

    def view(self, element: ir.Type) -> Value:
        """The same bits in another type."""
        return Value(builder.get().bitcast(self.ir, self._shaped(element)))

    def reinterpreted(self, element: ir.Type) -> Value:
        """A vector's bits, cut into lanes of another width."""
        assert self.lanes
        lanes = self.lanes * bits(self.element) // bits(element)
        return Value(builder.get().bitcast(self.ir, ir.VectorType(element, lanes)))

    def like(self, other: Value | float) -> Value:
        """``other`` in this value's type and shape."""
        if not isinstance(other, Value):
            number = ir.Constant(self.element, float(other) if self.is_float else other)
            return Value(ir.Constant(self.type, [number] * self.lanes) if self.lanes else number)
        other = other.astype(self.element)
        if other.lanes or not self.lanes:
            return other
        first = builder.get().insert_element(ir.Constant(self.type, None), other.ir, INT32(0))
        return shuffle(Value(first), Value(first), [0] * self.lanes)

    def lane_numbers(self) -> Value:
        """0, 1, 2... with one integer for each lane."""
        assert self.lanes
        return Value(ir.Constant(self._shaped(INT32), list(range(self.lanes))))

    def reduced(self, combine: Callable[[Value, Value], Value]) -> Value:
        """The lanes combined into one number, such as their largest."""
        assert self.lanes
        result = self
        for level in range(self.lanes.bit_length() - 1):
            partners = [lane ^ 1 << level for lane in range(self.lanes)]
            result = combine(result, shuffle(result, result, partners))
        return Value(builder.get().extract_element(result.ir, INT32(0)))

    def sum(self, element: ir.Type = FLOAT64) -> Value:
        """The sum of the lanes."""
        return self.astype(element).reduced(Value.__add__)

    def _shaped(self, element: ir.Type) -> ir.Type:
        return ir.VectorType(element, self.lanes) if self.lanes else element


def bits(element: ir.Type) -> int:
    return 32 if element == FLOAT32 else 64 if element == FLOAT64 else element.width


def _alike(left: Value | float, right: Value | float) -> tuple[Value, Value]:
    """Both in one type: a vector's if there is one, else a float's."""
    values = [value for value in (left, right) if isinstance(value, Value)] or [integer(0)]
    model = max(values, key=lambda v: (bool(v.lanes), v.is_float, v.element != BOOLEAN))
    return model.like(left), model.like(right)


def integer(number: Value | int) -> Value:
    return number.astype(INT64) if isinstance(number, Value) else Value(INT64(number))


def real(number: Value | float) -> Value:
    return number.astype(FLOAT64) if isinstance(number, Value) else Value(FLOAT64(float(number)))


def where(condition: Value, if_true: Value | float, if_false: Value | float) -> Value:
    if_true, if_false = _alike(if_true, if_false)
    return Value(builder.get().select(condition.ir, if_true.ir, if_false.ir))


def maximum(value: Value, floor: Value | float) -> Value:
    """The larger of the two. A NaN in ``value`` survives."""
    return where(value < floor, floor, value)


def minimum(value: Value, ceiling: Value | float) -> Value:
    """The smaller of the two. A NaN in ``value`` survives."""
    return where(value > ceiling, ceiling, value)


def shuffle(left: Value, right: Value, picks: list[int]) -> Value:
    """The picked lanes of the two vectors laid end to end."""
    mask = ir.Constant(ir.VectorType(INT32, len(picks)), picks)
    return Value(builder.get().shuffle_vector(left.ir, right.ir, mask))


def declare(name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Call a function of LLVM's or of the C library."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.get().module, signature, name)
    return builder.get().call(function, arguments)


def suffix(vector: ir.Type) -> str:
    """How a type is spelt in the names of LLVM's functions."""
    if not isinstance(vector, ir.VectorType):
        return vector.intrinsic_name
    return f"v{vector.count}{vector.element.intrinsic_name}"


def call(name: str, vector: Value) -> Value:
    """Apply one of LLVM's functions of one number or vector."""
    return Value(declare(f"{name}.{suffix(vector.type)}", vector.type, vector.ir))
