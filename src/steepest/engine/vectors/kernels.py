"""Two kinds of function in the vector language, beside the plain ones that are always inlined.

A `kernel` can be called from Numba's code. A `routine` is compiled once for all its callers.
"""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .arrays import Array, Record, Records, untyped
from .values import FLOAT64, Value, builder

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Operand = TypeVar("_Operand")


def kernel(function: Callable[..., Value | None]) -> Any:
    """Make a function of values, arrays, records and named tuples callable from Numba's code.

    If it is annotated to return a ``Value``, the caller gets a float.
    """
    signature = inspect.signature(function)
    returns = types.float64 if signature.return_annotation is Value else types.none

    def generate(context: Any, emit: ir.IRBuilder, called: Any, arguments: Any) -> ir.Value:
        with _writing_to(emit):
            pairs = zip(called.args, arguments, strict=True)
            result = function(*(_from_numba(context, kind, argument) for kind, argument in pairs))
            return context.get_dummy_value() if result is None else result.astype(FLOAT64).ir

    def infer_types(_: Any, *kinds: types.Type) -> Any:
        return returns(*kinds), generate

    typing_context = inspect.Parameter("_", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = [typing_context, *signature.parameters.values()]
    infer_types.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    infer_types.__name__, infer_types.__doc__ = function.__name__, function.__doc__
    return intrinsic(infer_types)


def routine(function: _Function) -> _Function:
    """Compile a function once for each kind of arguments, and call it rather than inline it.

    Python's own numbers, flags and None are constants, and each gets a version of its own. If the
    function is annotated to return a ``Value``, that is a float64.
    """
    returns_value = inspect.signature(function).return_annotation is Value

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        emit, operands = builder.get(), _operands(arguments)
        kinds = repr(_map_operands(arguments, lambda operand: operand.type, describe=True))
        versions = vars(emit.module).setdefault("routines", {})
        if (function, kinds) not in versions:
            result = FLOAT64 if returns_value else ir.VoidType()
            signature = ir.FunctionType(result, [operand.type for operand in operands])
            name = emit.module.get_unique_name(function.__name__)
            versions[function, kinds] = version = ir.Function(emit.module, signature, name)
            _define(version, function, arguments)
        called = emit.call(versions[function, kinds], operands)
        return Value(called) if returns_value else None

    return cast(_Function, call)


def _define(version: ir.Function, function: Callable[..., Any], arguments: tuple) -> None:
    version.linkage = "internal"
    version.attributes.add("noinline")
    emit, parameters = ir.IRBuilder(version.append_basic_block()), iter(version.args)
    with _writing_to(emit):
        result = function(*_map_operands(arguments, lambda _: next(parameters)))
        if result is None:
            emit.ret_void()
        else:
            emit.ret(result.astype(FLOAT64).ir)


def either(condition: Value, if_true: _Operand, if_false: _Operand) -> _Operand:
    """``where``, for two arrays or two named tuples of one kind."""
    emit, others = builder.get(), iter(_operands(if_false))
    return _map_operands(if_true, lambda operand: emit.select(condition.ir, operand, next(others)))


def _operands(thing: Any) -> list[ir.Value]:
    found: list[ir.Value] = []
    _map_operands(thing, found.append, describe=True)
    return found


def _map_operands(thing: Any, change: Callable[[ir.Value], Any], describe: bool = False) -> Any:
    """A copy in which each run-time value is changed. To ``describe`` gives nested lists."""
    if isinstance(thing, ir.Value):
        return change(thing)
    if isinstance(thing, Value):
        return change(thing.ir) if describe else Value(change(thing.ir))
    is_object = dataclasses.is_dataclass(thing)
    if not (is_object or isinstance(thing, list | tuple)):
        return thing
    items = vars(thing).values() if is_object else thing
    changed = [_map_operands(item, change, describe) for item in items]
    if describe:
        return changed
    return type(thing)(changed) if type(thing) in (list, tuple) else type(thing)(*changed)


@contextlib.contextmanager
def _writing_to(emit: ir.IRBuilder) -> Iterator[None]:
    token = builder.set(emit)
    try:
        yield
    finally:
        builder.reset(token)


def _from_numba(context: Any, kind: Any, argument: ir.Value) -> Any:
    emit = builder.get()
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, emit, argument)
        data = untyped(array.data)
        shape = [Value(size) for size in cgutils.unpack_tuple(emit, array.shape)]
        if isinstance(kind.dtype, types.Record):
            return Records(data, kind.dtype, *shape)
        strides: list[Any] = [Value(stride) for stride in cgutils.unpack_tuple(emit, array.strides)]
        if kind.layout == "C":
            strides[-1] = kind.dtype.bitwidth // 8
        return Array(data, context.get_data_type(kind.dtype), shape, strides)
    if isinstance(kind, types.Record):
        return Record(untyped(argument), kind)
    if hasattr(kind, "instance_class"):  # A named tuple.
        items = zip(kind.types, cgutils.unpack_tuple(emit, argument), strict=True)
        return kind.instance_class(*(_from_numba(context, *item) for item in items))
    return None if kind == types.none else Value(argument)
