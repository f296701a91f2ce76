"""MNIST (LeCun, Cortes and Burges) and Fashion-MNIST (Xiao, Rasul and Vollgraf)."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .images.idx import read_idx, read_pair
from .support.storage import PathLike
from .textbook import one_hot

__all__ = ["load_fashion_mnist", "load_mnist", "read_idx"]

Pair = tuple[np.ndarray, np.ndarray]


class Download(NamedTuple):
    url: str
    md5s: tuple[str, ...]  # Of the published files, in the order of FILES.


FILES = (
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
)
DOWNLOADS = {
    "mnist": Download(
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        (
            "f68b3c2dcbeaaa9fbdd348bbdeb94873",
            "d53e105ee54ea40749a09fcbcd1e9432",
            "9fb629c4189551a2d022fa330f9573f3",
            "ec29112dd5afa0611ce80d1b7f02629c",
        ),
    ),
    "fashion-mnist": Download(
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        (
            "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
            "25c81989df183df01b3e8a0aad5dffbe",
            "bef4ecab320f06d8554ea6380940ec79",
            "bb300cfdad3c16e7a12a480ee83cd310",
        ),
    ),
}


def fetch(name: str) -> Path:
    """The folder that holds a data set, downloaded unless it is there with the right checksums.

    It lies in the user's cache folder, or under STEEPEST_DATA if that is set.
    """
    import pooch

    url, md5s = DOWNLOADS[name]
    folder = Path(os.environ.get("STEEPEST_DATA") or pooch.os_cache("steepest")) / name
    for file, md5 in zip(FILES, md5s, strict=True):
        try:
            pooch.retrieve(url + file, f"md5:{md5}", file, folder)
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
            raise OSError(
                f"Could not download {url + file} ({cause}). "
                "If you have the files, give their folder."
            ) from error
    return folder


def _load(
    folder: PathLike, normalize: bool, flatten: bool, one_hot_label: bool
) -> tuple[Pair, Pair]:
    def prepared(images: np.ndarray, labels: np.ndarray) -> Pair:
        images = images.reshape(len(images), -1) if flatten else images[:, None]
        if normalize:
            images = np.divide(images, 255, dtype=np.float32)
        return images, one_hot(labels, classes) if one_hot_label else labels.astype(np.int64)

    train, test = read_pair(folder, "train"), read_pair(folder, "test")
    classes = int(max(train[1].max(), test[1].max())) + 1
    return prepared(*train), prepared(*test)


def load_mnist(
    folder: PathLike | None = None,
    normalize: bool = True,
    flatten: bool = True,
    one_hot_label: bool = False,
) -> tuple[Pair, Pair]:
    """``(x_train, t_train), (x_test, t_test)``, from a folder of IDX files or downloaded once.

    ``normalize`` gives float32 from 0 to 1, not bytes. Without ``flatten`` an image is 1×28×28.
    """
    return _load(fetch("mnist") if folder is None else folder, normalize, flatten, one_hot_label)


def load_fashion_mnist(
    folder: PathLike | None = None,
    normalize: bool = True,
    flatten: bool = True,
    one_hot_label: bool = False,
) -> tuple[Pair, Pair]:
    """As ``load_mnist``, for pictures of clothes."""
    folder = fetch("fashion-mnist") if folder is None else folder
    return _load(folder, normalize, flatten, one_hot_label)
