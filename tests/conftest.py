import gzip
import os
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from hypothesis import settings
from sklearn.datasets import load_digits

matplotlib.use("Agg")
settings.register_profile("quick", deadline=None, derandomize=True, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets, which are not part of the project."""
    if not os.environ.get("STEEPEST_SHARED"):
        pytest.skip("STEEPEST_SHARED is not set")
    return Path(os.environ["STEEPEST_SHARED"]).resolve()


@pytest.fixture
def two_cores(monkeypatch):
    """Let a fit use more threads than the machine has, on a network of any size."""
    monkeypatch.setattr("steepest.support.threads._cores", lambda _: 8)
    monkeypatch.setattr("steepest.engine.memory.division.WORTH_A_THREAD", 1)
    monkeypatch.setattr("steepest.engine.threads.team._WORTH_WAKING", 0)


@pytest.fixture
def all_threads(two_cores, monkeypatch):
    """Make a fit use every thread that it may, whether or not that is quicker."""
    from steepest.engine.threads.pacing import Pacer

    monkeypatch.setattr("steepest.engine.threads.team._FIRST_SLICE_WORK", 0)
    monkeypatch.setattr(Pacer, "next_slice", lambda pacer: (pacer.counts[0], 1000))


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Run the command in this process, in an empty folder."""
    from steepest.cli import main

    monkeypatch.chdir(tmp_path)

    def command(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["steepest", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capfd.readouterr()
        err = "".join(line for line in err.splitlines(True) if "compiling" not in line)
        assert bool(stop.value.code) == fails, out + err
        if fails:
            assert err.count("\n") == 1, err
        return subprocess.CompletedProcess(arguments, stop.value.code, out, err)

    return command


def python(code, **environment):
    """What a fresh interpreter prints."""
    result = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result


def onnx_session(path):
    """ONNX Runtime comes late to each new Python."""
    return pytest.importorskip("onnxruntime").InferenceSession(path)


def idx_bytes(array, code=0x08):
    return (
        bytes([0, 0, code, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()
    )


@pytest.fixture
def idx_folder(tmp_path):
    """The small digits, as MNIST's four files."""
    digits, folder = load_digits(), tmp_path / "images"
    folder.mkdir()
    for part, rows in (("train", slice(1400)), ("t10k", slice(1400, None))):
        for name, array in (("images-idx3", digits.images * 15), ("labels-idx1", digits.target)):
            content = gzip.compress(idx_bytes(array[rows].astype(np.uint8)))
            (folder / f"{part}-{name}-ubyte.gz").write_bytes(content)
    return folder
