"""Read picture files and Pillow images, of any size or mode, as a stack of small images."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray
from PIL import ExifTags, Image, ImageOps

from ..support.memory import require_memory
from ..support.threads import share_out
from .pixels import WHITE, Shape, height_width_channels, parse_shape, shape_text, with_channels_last

# A file's content decides its format, not its name. Pillow's other readers are never tried.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "TIFF", "PPM")
# The largest cameras take 108 million pixels a picture, unless they are told to take more.
_MOST_PIXELS = 150_000_000
# By default, pictures shrink until they have no more pixels than this.
_DEFAULT_PIXELS = 32 * 32
_SAMPLE_PICTURES, _PICTURES_IN_A_PART = 200, 32
# Below this many bytes a file, reading is mostly Python, and threads only wait for each other.
_BYTES_WORTH_THREADS = 8000
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_TURNED_ON_ITS_SIDE = (5, 6, 7, 8)  # Values of the orientation tag.
Picture = Path | Image.Image


def read_pictures(pictures: Sequence[Picture], shape: Any, threads: int = 1) -> ndarray:
    """As ``read_as``, but the pictures decide the size and the channels, unless those are given."""
    with warnings.catch_warnings(action="ignore"):  # Pillow warns of metadata that we do not use.
        shape = _typical_size(pictures) if shape is None else parse_shape(shape)
    stack = read_as(pictures, (*shape, 3) if len(shape) == 2 else shape, threads)
    is_grey = len(shape) == 2 and all((image[..., :1] == image).all() for image in stack)
    return np.ascontiguousarray(stack[..., 0]) if is_grey else stack


def read_as(pictures: Sequence[Picture], shape: Shape, threads: int = 1) -> ndarray:
    """A stack of bytes in which each picture has this shape.

    If any picture has more than eight bits a pixel, the stack is of floats, and white is 1.
    """
    height, width, channels = height_width_channels(shape)
    if len(shape) not in (2, 3) or channels not in _MODES:
        raise ValueError(f"Picture files cannot be read as images of {shape_text(shape)}.")
    require_memory(
        len(pictures) * math.prod(shape), f"{len(pictures):,} pictures of {shape_text(shape)}"
    )
    stack: ndarray = np.empty((len(pictures), *shape), np.uint8)
    images, deep = with_channels_last(stack, shape), dict[int, ndarray]()

    def read_part(start: int) -> None:
        for place in range(start, min(start + _PICTURES_IN_A_PART, len(pictures))):
            with _opened(pictures[place]) as picture:
                small = _shrunk(picture, (width, height), _MODES[channels])
            pixels = np.asarray(small).reshape(height, width, -1)
            if small.mode == "F":
                deep[place] = pixels
            else:
                images[place] = pixels

    sizes = [each.stat().st_size if isinstance(each, Path) else 0 for each in _sample(pictures)]
    threads = threads if np.mean(sizes) > _BYTES_WORTH_THREADS else 1
    with warnings.catch_warnings(action="ignore"):
        share_out(read_part, range(0, len(pictures), _PICTURES_IN_A_PART), threads)
    if deep:
        stack = stack / np.float32(WHITE)
        for place, pixels in deep.items():
            with_channels_last(stack, shape)[place] = pixels
    return stack


def _sample(pictures: Sequence[Picture]) -> Sequence[Picture]:
    return pictures[:: len(pictures) // _SAMPLE_PICTURES + 1]


@contextmanager
def _opened(given: Picture) -> Iterator[Image.Image]:
    """Any failure, in opening the picture or in decoding it later, names the file."""
    if isinstance(given, Image.Image):
        given.load()  # Otherwise the quick way to decode a JPEG would shrink the caller's image.
        yield given
        return
    with given.open("rb") as file:
        try:
            picture = Image.open(file, formats=_FORMATS)
            if picture.width * picture.height > _MOST_PIXELS:
                raise Image.DecompressionBombError
            yield picture
        except Image.DecompressionBombError:
            raise ValueError(f"{given} has more than {_MOST_PIXELS:,} pixels, the limit.") from None
        except Image.UnidentifiedImageError:
            raise ValueError(f"{given} is not a picture, or is damaged.") from None
        except (OSError, SyntaxError, ValueError, EOFError) as error:
            raise ValueError(f"{given} is a damaged picture: {error}.") from error


def _typical_size(pictures: Sequence[Picture]) -> Shape:
    """The median height and width, shrunk in proportion."""
    sizes = []
    for each in _sample(pictures):
        with _opened(each) as picture:
            # A PNG would be decoded whole in search of the tag, which cameras put in JPEGs.
            tags = picture.getexif() if "exif" in picture.info else {}
            turned = tags.get(ExifTags.Base.Orientation) in _TURNED_ON_ITS_SIDE
            sizes.append(picture.size if turned else picture.size[::-1])
    size = np.median(sizes, axis=0)
    size *= min(1, math.sqrt(_DEFAULT_PIXELS / size.prod()))
    return tuple(max(1, round(side)) for side in size)


def _shrunk(picture: Image.Image, size: tuple[int, int], mode: str) -> Image.Image:
    # A JPEG can be decoded at up to an eighth of its size, which is many times faster.
    picture.draft(None, (4 * max(size),) * 2)
    picture.load()
    if picture.getexif():
        picture = ImageOps.exif_transpose(picture)
    picture = _as_seen(picture)
    if picture.size != size:
        picture = picture.resize(size, Image.Resampling.BILINEAR, reducing_gap=4)
    # NumPy copies grey to all three channels, which is quicker than Pillow's conversion.
    is_ready = picture.mode == "F" or (picture.mode, mode) == ("L", "RGB")
    return picture if is_ready else picture.convert(mode)


def _as_seen(picture: Image.Image) -> Image.Image:
    """Opaque grey or colour bytes; or, for more than eight bits, floats in which white is 1."""
    if picture.mode[0] in "IF":  # A 12-bit camera's picture would keep only 16 levels as bytes.
        white = 1 if picture.mode == "F" else 2**16 - 1
        return Image.fromarray(np.asarray(picture, np.float32) / white)
    if not picture.has_transparency_data:
        return picture if picture.mode in ("L", "RGB") else picture.convert("RGB")
    layer = picture.convert("RGBA")
    flat = Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer).convert("RGB")
    if flat.getextrema() == ((255, 255),) * 3:  # White ink would vanish on white paper.
        flat = Image.alpha_composite(Image.new("RGBA", layer.size, "black"), layer).convert("RGB")
    return flat
