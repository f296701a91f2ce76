"""Arrays and records, as a kernel sees them. Nothing here checks a bound."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .control import loop
from .host import VECTOR_BYTES
from .values import BYTE, FLOAT64, INT32, INT64, Value, bits, builder, declare, integer, suffix


def untyped(pointer: ir.Value) -> ir.Value:
    """One of Numba's typed pointers, as an address through which any type may be stored."""
    address = builder.get().gep(pointer, [INT64(0)], source_etype=BYTE)
    address.type = ir.PointerType()
    return address


def _moved(address: ir.Value, offset: Value | int) -> ir.Value:
    """The address ``offset`` bytes further on."""
    if isinstance(offset, int) and not offset:
        return address
    return builder.get().gep(address, [integer(offset).ir], source_etype=BYTE)


@dataclass(eq=False)
class Array:
    """Indexed and sliced as in NumPy, but with no negative indices, and slices are not clipped.

    Vectors lie along the last axis, and only a contiguous axis may be read by vectors.
    """

    data: ir.Value
    element: ir.Type
    shape: list[Value]
    strides: list[Value | int]  # In bytes. An int is known while compiling.

    @property
    def itemsize(self) -> int:
        return bits(self.element) // 8

    @property
    def lanes(self) -> int:
        return VECTOR_BYTES // self.itemsize

    @property
    def rows(self) -> Value:
        return self.shape[0]

    @property
    def columns(self) -> Value:
        return self.shape[-1]

    @property
    def has_contiguous_rows(self) -> bool:
        """Whether that is known while compiling. It is not so for a transposed view."""
        return isinstance(self.strides[-1], int)

    @property
    def T(self) -> Array:
        return Array(self.data, self.element, self.shape[::-1], self.strides[::-1])

    def view(self, region: Record, element: ir.Type | None = None) -> Array:
        """The matrix that a region (see `memory.records.REGION`) describes in this flat array."""
        strides = [region.stride * self.itemsize, self.itemsize]
        shape = [region.rows, region.columns]
        return Array(self.address(region.offset), element or self.element, shape, strides)

    def address(self, index: Any, by_vectors: bool = False) -> ir.Value:
        index = index if isinstance(index, tuple) else (index,)
        strides = [*self.strides[:-1], self.itemsize] if by_vectors else self.strides
        address = self.data
        for position, stride in zip(index, strides, strict=False):
            if isinstance(position, Value):
                address = _moved(address, integer(position) * stride)
            elif position:
                address = _moved(address, position * stride)
        return address

    def __getitem__(self, index: Any) -> Any:
        """One entry, or an `Array` that is a view."""
        index = index if isinstance(index, tuple) else (index,)
        index += (slice(None),) * (len(self.shape) - len(index))
        starts, shape, strides = [], [], []
        for part, size, stride in zip(index, self.shape, self.strides, strict=True):
            if isinstance(part, slice):
                start = 0 if part.start is None else part.start
                shape.append(integer((size if part.stop is None else part.stop) - start))
                strides.append(stride)
            starts.append(start if isinstance(part, slice) else part)
        address = self.address(tuple(starts))
        if shape:
            return Array(address, self.element, shape, strides)
        return Value(builder.get().load(address, typ=self.element))

    def __setitem__(self, index: Any, value: Value) -> None:
        value = value.astype(self.element)
        builder.get().store(value.ir, self.address(index, bool(value.lanes)), align=self.itemsize)

    def zeros(self) -> Value:
        return Value(ir.Constant(ir.VectorType(self.element, self.lanes), None))

    def vector(self, *index: Value | int, lanes: int | None = None) -> Value:
        vector = ir.VectorType(self.element, lanes or self.lanes)
        return Value(builder.get().load(self.address(index, True), align=self.itemsize, typ=vector))

    def masked_vector(self, mask: Value, *index: Value | int) -> Value:
        """A vector that is zero, and touches no memory, in the lanes that are masked out."""
        vector = ir.VectorType(self.element, mask.lanes)
        arguments = self.address(index, True), INT32(1), mask.ir, ir.Constant(vector, None)
        return Value(declare(f"llvm.masked.load.{suffix(vector)}.p0", vector, *arguments))

    def store_masked(self, mask: Value, value: Value, *index: Value | int) -> None:
        """Write only the lanes that are not masked out."""
        arguments = value.ir, self.address(index, True), INT32(1), mask.ir
        declare(f"llvm.masked.store.{suffix(value.type)}.p0", ir.VoidType(), *arguments)

    def gather(self, positions: Value) -> Value:
        """The entries of a flat, contiguous array at a vector of positions."""
        lanes, vector = positions.lanes, ir.VectorType(self.element, positions.lanes)
        addresses = builder.get().gep(self.data, [positions.ir], source_etype=self.element)
        addresses.type = ir.VectorType(ir.PointerType(), lanes)
        arguments = addresses, INT32(1), positions.equals(positions).ir, ir.Constant(vector, None)
        return Value(declare(f"llvm.masked.gather.{suffix(vector)}.v{lanes}p0", vector, *arguments))

    def prefetch(self, *index: Value | int, to_write: bool = False) -> None:
        """Start fetching an entry that will soon be used. Any address is safe."""
        mode, keep_close, data = INT32(int(to_write)), INT32(3), INT32(1)
        declare("llvm.prefetch.p0", ir.VoidType(), self.address(index), mode, keep_close, data)


def stack_array(element: ir.Type, size: int) -> Array:
    """A small uninitialised array, which lasts until its routine returns."""
    data = untyped(cgutils.alloca_once(builder.get(), element, size=size))
    return Array(data, element, [integer(size)], [bits(element) // 8])


@dataclass(eq=False)
class Record:
    """One entry of a structured array, whose fields are attributes. No kernel writes to one."""

    _data: ir.Value
    _kind: Any  # Numba's type for it.

    def __getattr__(self, name: str) -> Any:
        if name not in self._kind.fields:
            raise AttributeError(name)
        kind, address = self._kind.typeof(name), _moved(self._data, self._kind.offset(name))
        if isinstance(kind, types.Record):
            return Record(address, kind)
        element = {types.boolean: BYTE, types.int64: INT64, types.float64: FLOAT64}[kind]
        field = builder.get().load(address, typ=element)
        field.set_metadata("invariant.load", builder.get().module.add_metadata([]))
        return Value(field) > 0 if kind == types.boolean else Value(field)


@dataclass(eq=False)
class Records:
    """A structured array. Here a negative int does count from the end."""

    data: ir.Value
    kind: Any
    count: Value

    def __getitem__(self, index: Value | int) -> Record:
        if isinstance(index, int) and index < 0:
            index = self.count + index
        return Record(_moved(self.data, index * self.kind.size), self.kind)

    def __iter__(self) -> Iterator[Record]:
        """A ``loop`` over the records."""
        for index in loop(0, self.count):
            yield self[index]
