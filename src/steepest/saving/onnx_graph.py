"""A small builder for ONNX graphs."""

from typing import Any

import numpy as np

try:
    from onnx import helper, numpy_helper
except ImportError as error:
    raise ImportError("Exporting to ONNX needs the extra steepest[onnx].") from error

from .. import __version__

_OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]


def _type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    """Values are known by name. Python floats become float32 constants."""

    def __init__(self) -> None:
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._constants: list[Any] = []
        self._nodes: list[Any] = []

    def input(self, name: str, dtype: Any, columns: int) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, _type(dtype), ["rows", columns]))
        return name

    def output(self, name: str, value: str, dtype: Any, columns: int | None) -> None:
        while any(name == given.name for given in self._inputs):
            name += "_"
        shape: list[Any] = ["rows"] if columns is None else ["rows", columns]
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, _type(dtype), shape))

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        result = f"steepest/{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def cast(self, value: str, dtype: Any) -> str:
        return self.op("Cast", value, to=_type(dtype))

    def _constant(self, value: Any) -> str:
        array = np.asarray(value, np.float32 if type(value) is float else None)
        name = f"steepest/constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def serialise(self, name: str) -> bytes:
        graph = helper.make_graph(self._nodes, name, self._inputs, self._outputs, self._constants)
        model = helper.make_model(
            graph,
            opset_imports=_OPSETS,
            ir_version=helper.find_min_ir_version_for(_OPSETS),
            producer_name="steepest",
            producer_version=__version__,
        )
        return model.SerializeToString()
