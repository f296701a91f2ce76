"""A fitted image model, in a model file and as an ONNX graph: an MLP's, with a few more keys."""

import math
from typing import TYPE_CHECKING

from ..images.fitted import FittedImages
from ..images.units import Units
from ..images.warps import Warps
from ..training.targets import Classes
from . import mlp
from .parts import Arrays, Header

if TYPE_CHECKING:
    from .onnx_graph import Graph


def describe(fitted: FittedImages) -> tuple[Header, Arrays]:
    header, arrays = mlp.describe(fitted.mlp)
    images = {
        "shape": list(fitted.shape),
        "reads_bytes": fitted.units.reads_bytes,
        "brightest": fitted.units.brightest,
        "warps": fitted.warps._asdict(),
    }
    return header | {"images": images}, arrays


def restore(header: Header, arrays: Arrays) -> FittedImages:
    network, images = mlp.restore(header, arrays), header["images"]
    shape = tuple(map(int, images["shape"]))
    if min(shape) < 1 or math.prod(shape) != network.reader.width:
        raise ValueError("the images' shape does not match the network")
    if not isinstance(network.targets, Classes):
        raise ValueError("there are no classes")
    units = Units(bool(images["reads_bytes"]), float(images["brightest"]))
    return FittedImages(network, shape, units, Warps.parse(images["warps"]))


def graph(fitted: FittedImages, graph: "Graph") -> None:
    mlp.graph(fitted.mlp, graph)
