import functools
import gzip
import hashlib
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from conftest import idx_bytes
from numpy.testing import assert_array_equal

from steepest import datasets

ARRAY = np.arange(24).reshape(2, 3, 4)
GOOD = idx_bytes(ARRAY.astype(np.uint8))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("code", "dtype"), [(8, "u1"), (9, "i1"), (11, "i2"), (12, "i4"), (13, "f4"), (14, "f8")]
)
def test_every_idx_type(code, dtype, pack, tmp_path):
    (tmp_path / "file").write_bytes(pack(idx_bytes(ARRAY.astype(f">{dtype}"), code)))
    assert_array_equal(datasets.read_idx(tmp_path / "file"), ARRAY.astype(dtype), strict=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an IDX"),
        (b"<html>Not found</html>", "not an IDX"),
        (GOOD[:9], "cut off"),
        (GOOD[:-1], "cut off"),
        (GOOD + b"\0", "too long"),
        (GOOD[:4] + b"\xff" * 12, "cut off"),
        (gzip.compress(GOOD, mtime=0)[:-6], "cut off or damaged"),
        (gzip.compress(GOOD, mtime=0)[:-8] + bytes(8), "cut off or damaged"),
    ],
)
def test_a_bad_file_is_named(content, message, tmp_path):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(ValueError, match=f"bad .*{message}"):
        datasets.read_idx(tmp_path / "bad")


def test_options(idx_folder):
    (x, t), (x_test, _) = datasets.load_mnist(idx_folder)
    assert (x.shape, x.dtype, x_test.shape, t[:3].tolist()) == (
        (1400, 64),
        "float32",
        (397, 64),
        [0, 1, 2],
    )
    (raw, hot), _ = datasets.load_mnist(
        idx_folder, normalize=False, flatten=False, one_hot_label=True
    )
    assert raw.shape == (1400, 1, 8, 8) and (hot.argmax(1) == t).all()
    assert_array_equal(raw.reshape(x.shape) / np.float32(255), x)


@pytest.fixture
def server(idx_folder, tmp_path, monkeypatch):
    """Serves the folder on localhost as if it were MNIST. Yields the list of requests."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=idx_folder)) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        md5s = [
            hashlib.md5((idx_folder / file).read_bytes()).hexdigest() for file in datasets.FILES
        ]
        monkeypatch.setitem(
            datasets.DOWNLOADS, "mnist", (f"http://127.0.0.1:{httpd.server_port}/", md5s)
        )
        monkeypatch.setenv("STEEPEST_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield requests
        httpd.shutdown()


def test_mnist_is_downloaded_once(server, idx_folder):
    for _ in range(2):
        assert_array_equal(datasets.load_mnist()[1][0], datasets.load_mnist(idx_folder)[1][0])
    assert len(server) == 4


def test_a_download_with_a_wrong_checksum_is_not_kept(server, idx_folder, tmp_path):
    (idx_folder / datasets.FILES[0]).write_bytes(GOOD)
    with pytest.raises(OSError, match=r"train-images.*checksum"):
        datasets.load_mnist()
    assert not list((tmp_path / "cache/mnist").iterdir())
