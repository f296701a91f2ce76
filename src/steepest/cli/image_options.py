"""The options of ``train`` that are only for images. None stands for "not given"."""

from dataclasses import dataclass
from typing import Annotated, Literal

from .options import ActivationName, option

Solver = Literal["adamw", "adam", "sgd", "lbfgs"]


@dataclass(frozen=True)
class ImageOptions:
    warps: Annotated[
        str | None,
        option(
            "Images: none, or such as shift=2,rotate=10,scale=0.1,elastic=1,flip. "
            "By default, a short race decides."
        ),
    ] = None
    image_shape: Annotated[
        str | None,
        option(
            "Images: such as 28x28 or 32x32x3. "
            "Resizes pictures, or says that a table's columns are pixels.",
            metavar="HxW",
        ),
    ] = None
    layers: Annotated[
        str | None, option("Images: hidden sizes, such as 256,128.", "--layers", "--hidden")
    ] = None
    activation: Annotated[ActivationName | None, option("Images. [default: relu]")] = None
    solver: Annotated[Solver | None, option("Images. [default: adamw]")] = None
    rate: Annotated[float | None, option("Images: the peak rate.", "--rate", "--learning-rate")] = (
        None
    )
    batch_size: Annotated[int | None, option("Images: rows in a step.", min=1)] = None
    l2: Annotated[float | None, option("Images: the L2 penalty. [default: 0]", min=0)] = None
    dropout: Annotated[
        float | None, option("Images: for hidden units. [default: 0]", min=0, max=0.99)
    ] = None
    input_dropout: Annotated[
        float | None, option("Images: for pixels. [default: 0]", min=0, max=0.99)
    ] = None
