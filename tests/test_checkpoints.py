import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import python
from numpy.testing import assert_allclose, assert_array_equal
from samples import houses, outputs_of

import steepest
from steepest import MLPRegressor
from steepest.support.storage import check_writable, replacing

X = np.random.RandomState(0).randn(300, 4)


@pytest.mark.parametrize(
    "options",
    [
        {"dropout": 0.2, "learning_rate": "one_cycle"},
        {
            "early_stopping": True,
            "learning_rate": "adaptive",
            "n_iter_no_change": 1,
            "tol": 1,
            "batch_size": 9,
        },
        {"solver": "sgd", "learning_rate": "invscaling"},
    ],
)
def test_a_resumed_fit_ends_with_the_same_bits(options, tmp_path, monkeypatch, capsys):
    def interrupt(epoch):
        if epoch.number == 7:
            raise KeyboardInterrupt

    monkeypatch.setattr("steepest.training.checkpoint._LEAST_SECONDS", 0)
    monkeypatch.setattr("steepest.training.checkpoint._WAIT_PER_SECOND_SAVING", 0)
    options = options | {"random_state": 0, "max_iter": 20}
    whole = MLPRegressor(**options).fit(X, X[:, 0])
    with pytest.raises(KeyboardInterrupt):
        MLPRegressor(**options).fit(X, X[:, 0], checkpoint=tmp_path / "c", callback=interrupt)
    for epoch in (6, whole.n_iter_):
        resumed = MLPRegressor(**options, n_jobs=1).fit(X, X[:, 0], checkpoint=tmp_path / "c")
        assert capsys.readouterr().out == f"resuming from epoch {epoch}\n"
        assert_array_equal(resumed.predict(X), whole.predict(X))
        assert (resumed.loss_curve_, resumed.n_iter_) == (whole.loss_curve_, whole.n_iter_)


def test_a_checkpoint_of_something_else_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "c"
    MLPRegressor(max_iter=2).fit(X, X[:, 0], checkpoint=path).save(tmp_path / "model")
    before = path.read_bytes()
    with pytest.raises(ValueError, match=r"other settings \(alpha\)"):
        MLPRegressor(max_iter=2, alpha=1).fit(X, X[:, 0], checkpoint=path)
    with pytest.raises(ValueError, match="other data"):
        MLPRegressor(max_iter=2).fit(X, X[::-1, 0], checkpoint=path)
    with pytest.raises(ValueError, match="not a steepest checkpoint"):
        MLPRegressor(max_iter=2).fit(X, X[:, 0], checkpoint=tmp_path / "model")
    assert path.read_bytes() == before


def stopped_early(arguments, how):
    command = [sys.executable, "-m", "steepest", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if ", loss = " in line)
        process.send_signal(how)
        process.stdout.read()
    return process.returncode


@pytest.fixture(params=["images", "table"])
def training(request, run):
    houses(2000).to_csv("t.csv", index=False)
    return ["train", *(["digits", "--epochs", 150] if request.param == "images" else ["t.csv"])]


@pytest.mark.slow
def test_after_a_kill_the_same_command_resumes_to_the_same_file(training, run):
    assert stopped_early([*training, "-o", "m", "--checkpoint", "c"], signal.SIGKILL) == -9
    assert "resuming from epoch 1\n" in run(*training, "-o", "m", "--checkpoint", "c").stdout
    run(*training, "-o", "unbroken")
    assert Path("m").read_bytes() == Path("unbroken").read_bytes()


@pytest.mark.slow
def test_after_ctrl_c_the_command_keeps_the_model(training, run):
    assert stopped_early([*training, "-o", "m"], signal.SIGINT) == 130
    assert 0 < steepest.load("m").n_iter_ < 64
    run("evaluate", "m", training[1])


def test_a_checkpoint_from_other_starting_weights_is_refused(tmp_path):
    MLPRegressor(max_iter=1, random_state=np.random.RandomState(0)).fit(
        X, X[:, 0], checkpoint=tmp_path / "c"
    )
    with pytest.raises(ValueError, match="starting weights"):
        MLPRegressor(max_iter=1, random_state=np.random.RandomState(1)).fit(
            X, X[:, 0], checkpoint=tmp_path / "c"
        )


@pytest.mark.parametrize("name", ["MLPRegressor", "MLPClassifier"])
def test_a_checkpoint_of_format_1_ends_as_its_own_release_would_have(name, tmp_path, capsys):
    """These files must never be written anew."""
    folder = Path(__file__).parent / "models"
    kept = json.loads((folder / "format-1-checkpoints.json").read_text())[name]
    path = shutil.copy(folder / f"format-1-{name}.checkpoint", tmp_path)
    rows = np.arange(240.0).reshape(60, 4) ** 2 % 23 * [1, 10, 0.01, 300] + [0, 5, 0, 2000]
    y = rows[:, 0] * 40 + rows[:, 1]
    rows[7, 0], y[9] = -9999, 1e6  # Outliers, which format 1's scales did not leave out.
    options = {"max_iter": 9, "batch_size": 16, "learning_rate_init": 0.05, "random_state": 0}
    for epoch in (3, 9):
        model = getattr(steepest, name)(hidden_layer_sizes=5, **options, **kept["options"])
        model.fit(rows, y > 500 if "Class" in name else y, checkpoint=path)
        assert capsys.readouterr().out == f"resuming from epoch {epoch}\n"
        assert_allclose(model.loss_curve_, kept["losses"], rtol=1e-9)
        assert_allclose(outputs_of(model, rows[:3]), kept["outputs"], rtol=1e-9)


def test_the_next_run_removes_the_draft_of_a_killed_one_and_spares_a_live_one(tmp_path):
    path = tmp_path / "c"
    python(
        "import os\nfrom steepest.support.storage import replacing\n"
        f"with replacing({str(path)!r}) as draft:\n    draft.touch()\n    os._exit(0)"
    )
    (abandoned,) = tmp_path.iterdir()
    with replacing(path) as draft:
        draft.write_text("whole")
        check_writable(path)
        assert draft.exists() and not abandoned.exists()
    assert list(tmp_path.iterdir()) == [path]
