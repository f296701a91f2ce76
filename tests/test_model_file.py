import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import NAMES, fitted, inputs_of, outputs_of

from steepest import MLPClassifier, load
from steepest.support import storage

KEPT = Path(__file__).parent / "models"


@pytest.mark.parametrize("name", NAMES)
def test_a_model_comes_back_whole(name, tmp_path):
    model, X, path = fitted(name), inputs_of(name), tmp_path / "m.safetensors"
    model.save(path)
    loaded = load(path)
    assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
    assert_array_equal(outputs_of(loaded, X), outputs_of(model, X))
    assert_array_equal(loaded.predict(X), model.predict(X))
    for attribute in dir(model):
        if (
            attribute.endswith("_")
            and attribute[0] != "_"
            and attribute not in ("oof_prediction_", "fitted_")
        ):
            np.testing.assert_equal(
                getattr(loaded, attribute, None), getattr(model, attribute, None)
            )
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("name", NAMES)
def test_files_of_format_1_still_open(name):
    """These files must never be written anew: every later release has to read them as they are."""
    kept = json.loads((KEPT / "format-1.json").read_text())[name]
    model = load(KEPT / f"format-1-{name}.safetensors")
    assert_allclose(outputs_of(model, kept["rows"]), kept["outputs"], rtol=1e-4)


@pytest.mark.parametrize(
    "labels",
    [
        [3, 7],
        [True, False],
        [1.0, 2.0],
        ["a", "日本"],
        np.array(["a", "b"], object),
        np.array([3, 7], np.uint8),
    ],
)
def test_labels_keep_their_type_and_training_can_go_on(labels, tmp_path):
    X, weights = np.eye(2), {labels[0]: 2.0}
    model = MLPClassifier(max_iter=2, class_weight=weights, random_state=np.random.default_rng(0))
    model.fit(X, labels).save(tmp_path / "m")
    loaded = load(tmp_path / "m").partial_fit(X, labels)
    assert_array_equal(loaded.classes_, model.classes_, strict=True)
    assert loaded.class_weight == weights and len(loaded.loss_curve_) == 3


GOOD = (KEPT / "format-1-MLPClassifier.safetensors").read_bytes()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(place=st.integers(0, len(GOOD) - 1), bit=st.integers(0, 8))
def test_a_cut_off_or_damaged_file_is_named(place, bit, tmp_path):
    flipped = GOOD[:place] + bytes([(GOOD[place] ^ 1 << bit) % 256]) + GOOD[place + 1 :]
    (tmp_path / "hurt").write_bytes(GOOD[:place] if bit == 8 else flipped)
    with pytest.raises(ValueError, match="hurt"):
        load(tmp_path / "hurt")


def test_foreign_and_newer_files_are_named(tmp_path, monkeypatch):
    path = tmp_path / "m"
    for content in (
        pickle.dumps(fitted(NAMES[0])),
        safetensors.numpy.save({"w": np.ones(2)}),
        b"\xff" * 64,
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a steepest model"):
            load(path)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", 3)
        fitted(NAMES[0]).save(path)
    with pytest.raises(ValueError, match=r"format 3.*Upgrade"):
        load(path)


@pytest.mark.parametrize(
    "change",
    [
        {"estimator": "load"},
        {"inputs": 10**12},
        {"network": {"activations": ["relu"], "loss": "softmax"}},
        {"classes": {"labels": ["a"], "dtype": "U500000000", "multilabel": False}},
        {"classes": {"labels": [1, 2], "dtype": "int64", "multilabel": False}},
        {"parameters": 3},
    ],
)
def test_a_header_that_contradicts_the_arrays_is_refused(change, tmp_path):
    header, arrays = storage.read_arrays(KEPT / "format-1-MLPClassifier.safetensors", "model")
    storage.write_arrays(tmp_path / "m", "model", header | change, arrays)
    with pytest.raises(ValueError, match="not a valid model"):
        load(tmp_path / "m")


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m").write_bytes(GOOD)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left"):
        fitted(NAMES[1]).save(tmp_path / "m")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [GOOD]


def test_the_header_is_strict_json(tmp_path):
    model = MLPClassifier(max_iter=1, n_iter_no_change=np.inf).fit(np.eye(2), [0, 1])
    model.save(tmp_path / "m")
    with safetensors.safe_open(tmp_path / "m", "np") as file:
        text = file.metadata()["steepest"].partition(" ")[2]
    assert json.loads(text, parse_constant=pytest.fail)["format"] == 2
    assert load(tmp_path / "m").n_iter_no_change == np.inf
