"""Export a model as an ONNX graph. docs/model-format.md lists its inputs and outputs."""

from ..support.storage import PathLike, replacing
from .model_file import Saved, family_of
from .onnx_graph import Graph


def export(saved: Saved, path: PathLike) -> None:
    graph = Graph()
    family_of(saved.estimator).graph(saved.fitted, graph)
    with replacing(path) as draft:
        draft.write_bytes(graph.serialise(saved.estimator))
