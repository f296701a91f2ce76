"""Numbers, vectors and arrays whose operators write LLVM instructions.

Numba has no vector type. These classes give kernels one, with ordinary arithmetic: a kernel
runs once, while it is being compiled, and each operation adds its instruction to the program.
"""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from .host import VECTOR_BYTES

BYTE, INT32, INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
FLOAT32, FLOAT64 = ir.FloatType(), ir.DoubleType()

builder: ContextVar[ir.IRBuilder] = ContextVar("builder")


def _arithmetic(on_floats: str, on_integers: str, reflected: bool = False) -> Any:
    def operator(self: Value, other: Value | float) -> Value:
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
    __floordiv__ = _arithmetic("", "sdiv")
    __and__, __xor__ = _arithmetic("", "and_"), _arithmetic("", "xor")
    __lshift__, __rshift__ = _arithmetic("", "shl"), _arithmetic("", "lshr")
    __lt__, __gt__, equals = _comparison("<"), _comparison(">"), _comparison("==")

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
        wider = _bits(element) > _bits(self.element)
        if isinstance(element, ir.IntType):
            name = "fptosi" if self.is_float else "sext" if wider else "trunc"
        else:
            name = "sitofp" if not self.is_float else "fpext" if wider else "fptrunc"
        return Value(getattr(builder.get(), name)(self.ir, self._shaped(element)))

    def view(self, element: ir.Type) -> Value:
        """The same bits in another type."""
        return Value(builder.get().bitcast(self.ir, self._shaped(element)))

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

    def sum(self) -> Value:
        """The sum of the lanes, in float64."""
        assert self.lanes
        total = self.astype(FLOAT64)
        for level in range(self.lanes.bit_length() - 1):
            total += shuffle(total, total, [lane ^ 1 << level for lane in range(self.lanes)])
        return Value(builder.get().extract_element(total.ir, INT32(0)))

    def _shaped(self, element: ir.Type) -> ir.Type:
        return ir.VectorType(element, self.lanes) if self.lanes else element


def _bits(element: ir.Type) -> int:
    return 32 if element == FLOAT32 else 64 if element == FLOAT64 else element.width


def _alike(left: Value | float, right: Value | float) -> tuple[Value, Value]:
    """Both in one type: a vector's if there is one, else a float's."""
    values = [value for value in (left, right) if isinstance(value, Value)] or [integer(0)]
    model = max(values, key=lambda value: (bool(value.lanes), value.is_float))
    return model.like(left), model.like(right)


def integer(number: Value | int) -> Value:
    return number.astype(INT64) if isinstance(number, Value) else Value(INT64(number))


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


def _suffix(vector: ir.VectorType) -> str:
    return f"v{vector.count}{vector.element.intrinsic_name}"


def call(name: str, vector: Value) -> Value:
    """Apply one of LLVM's functions of one vector."""
    return Value(declare(f"{name}.{_suffix(vector.type)}", vector.type, vector.ir))


class Array:
    """An array without bounds checks. Vectors lie along its last axis, which is contiguous."""

    def __init__(self, data: ir.Value, element: ir.Type, shape: list[Value], strides: list[Value]):
        self.data, self.element, self.shape, self.strides = data, element, shape, strides
        self.itemsize = _bits(element) // 8
        self.lanes = VECTOR_BYTES // self.itemsize

    def address(self, index: Any, pointee: ir.Type = BYTE) -> ir.Value:
        *outer, last = index if isinstance(index, tuple) else (index,)
        is_vector = isinstance(pointee, ir.VectorType)
        offset = integer(last) * (self.itemsize if is_vector else self.strides[-1])
        for position, stride in zip(outer, self.strides, strict=False):
            offset += integer(position) * stride
        start = builder.get().bitcast(self.data, BYTE.as_pointer())
        return builder.get().bitcast(builder.get().gep(start, [offset.ir]), pointee.as_pointer())

    def __getitem__(self, index: Any) -> Value:
        return Value(builder.get().load(self.address(index, self.element)))

    def __setitem__(self, index: Any, value: Value) -> None:
        value = value.astype(self.element)
        builder.get().store(value.ir, self.address(index, value.type), align=self.itemsize)

    def zeros(self) -> Value:
        return Value(ir.Constant(ir.VectorType(self.element, self.lanes), None))

    def vector(self, *index: Value | int, lanes: int | None = None) -> Value:
        vector = ir.VectorType(self.element, lanes or self.lanes)
        return Value(builder.get().load(self.address(index, vector), align=self.itemsize))

    def masked_vector(self, mask: Value, *index: Value | int) -> Value:
        """A vector that is zero, and touches no memory, in the lanes that are masked out."""
        vector = ir.VectorType(self.element, mask.lanes)
        arguments = self.address(index, vector), INT32(1), mask.ir, ir.Constant(vector, None)
        return Value(declare(f"llvm.masked.load.{_suffix(vector)}.p0", vector, *arguments))

    def prefetch(self, *index: Value | int) -> None:
        """Start fetching an entry that will soon be read. Any address is safe."""
        read, keep_close, data = INT32(0), INT32(3), INT32(1)
        declare("llvm.prefetch.p0", ir.VoidType(), self.address(index), read, keep_close, data)
