import contextlib
import io
import json
import signal
import time
import typing
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from conftest import idx_bytes, onnx_session, python
from pyarrow import parquet
from samples import fitted, houses, inputs_of

import steepest
from steepest.cli import options
from steepest.cli.ctrl_c import exiting_on_ctrl_c
from steepest.cli.paths import claiming_model_name
from steepest.engine import ACTIVATIONS, LOSSES

TABLE = houses()
FASHION = Path("/usr/share/datasets/fashion-mnist")


def scores(run, *arguments):
    return json.loads(run("evaluate", *arguments, "--json").stdout)


def test_help_loads_nothing_heavy():
    code = "import sys, steepest.cli.app; print({'numpy', 'numba', 'sklearn'} & set(sys.modules))"
    assert python(code).stdout == "set()\n"


def test_digits(run):
    shown = run("train", "digits").stdout
    assert "Iteration 1, loss" in shown and "\x1b" not in shown and "held-out" in shown
    assert scores(run, "digits.safetensors", "digits")["accuracy"] >= 0.97
    assert "Saved digits-2.safetensors" in run("train", "digits", "--epochs", 1).stdout


@pytest.mark.slow
def test_mnist(run, shared):
    run("train", shared / "data/mnist", "-o", "m")
    assert scores(run, "m", shared / "data/mnist")["accuracy"] >= 0.991


@pytest.mark.skipif(not FASHION.exists(), reason="Debian's dataset-fashion-mnist is not installed")
@pytest.mark.slow
def test_fashion_mnist(run):
    run("train", FASHION, "-o", "m")
    assert scores(run, "m", FASHION)["accuracy"] >= 0.9


@pytest.mark.parametrize("solver", ["adamw", "adam", "sgd", "lbfgs"])
def test_each_solver_trains_on_its_defaults(solver, run, idx_folder):
    assert not run("train", idx_folder, "-o", "m", "--solver", solver, "--layers", 40).stderr
    assert scores(run, "m", idx_folder)["accuracy"] > 0.87


def test_options_reach_the_model_which_predicts_and_exports(run, idx_folder):
    Path("m").write_text("an older model")
    options = (
        "--layers 9,8 --activation tanh --loss logistic --solver sgd --rate 0.2 --batch-size 50"
    )
    run(
        "train", idx_folder, "-o", "m", *options.split(), "--l2", 0.1, "--dropout", 0.2, "--seed", 3
    )
    model = steepest.load("m")
    names = "hidden_layer_sizes activation loss solver learning_rate_init "
    names += "batch_size alpha dropout random_state"
    assert [getattr(model, name) for name in names.split()] == [
        (9, 8),
        "tanh",
        "logistic",
        "sgd",
        0.2,
        50,
        0.1,
        0.2,
        3,
    ]
    x_test = steepest.datasets.load_mnist(idx_folder)[1][0]
    written = pd.read_csv(io.StringIO(run("predict", "m", idx_folder).stdout))
    run("export", "m", "-o", "m.onnx")
    labels, _ = onnx_session("m.onnx").run(None, {"X": x_test})
    assert written["prediction"].tolist() == model.predict(x_test).tolist() == labels.tolist()


def test_bad_images_get_one_line_that_names_the_file(run, idx_folder):
    run("train", "digits", "-o", "m", "--epochs", 1)
    labels, images = (
        idx_folder / "train-labels-idx1-ubyte.gz",
        idx_folder / "t10k-images-idx3-ubyte.gz",
    )
    for content in (labels.read_bytes()[:-9], idx_bytes(np.zeros(5, np.uint8))):
        labels.write_bytes(content)
        assert labels.name in run("train", idx_folder, fails=True).stderr
    labels.unlink()
    assert labels.stem in run("train", idx_folder, fails=True).stderr
    images.write_bytes(idx_bytes(np.zeros((397, 3, 3), np.uint8)))
    assert "takes 64 inputs" in run("evaluate", "m", idx_folder, fails=True).stderr
    assert "absent" in run("evaluate", "absent", "digits", fails=True).stderr
    assert "absent" in run("train", "absent", fails=True).stderr
    assert "--rate" in run("train", "digits", "--solver", "sgd", "--rate", 1e9, fails=True).stderr


def test_outputs_are_checked_before_training(run, idx_folder):
    TABLE.to_csv("t.csv", index=False)
    Path("link.csv").symlink_to("t.csv")
    for arguments in (
        ["train", "t.csv", "-o", "link.csv"],
        ["train", "t.csv", "--report", "./t.csv"],
        ["train", "t.csv", "-o", "m", "--checkpoint", "m"],
        ["train", "t.csv", "-o", "no/such/folder"],
        ["train", "t.csv", "-o", "."],
        ["train", idx_folder, "-o", idx_folder / "t10k-labels-idx1-ubyte.gz"],
        ["predict", "m", "t.csv", "-o", "t.csv"],
        ["export", "t.csv", "-o", "t.csv"],
    ):
        assert not run(*arguments, fails=True).stdout
    assert Path("t.csv").read_text() == TABLE.to_csv(index=False)


def test_check(run):
    lines = run("check", "--activation", "gelu", "--layers", "4").stdout.splitlines()
    assert [line.split()[0] for line in lines if line.endswith("correct")] == [
        "W1",
        "b1",
        "W2",
        "b2",
    ]


def test_a_table_from_training_to_predictions(run):
    TABLE.assign(price=TABLE.price.mask(TABLE.index < 2)).to_csv(
        "t.csv", index=False, date_format="%d/%m/%Y"
    )
    shown = " ".join(run("train", "t.csv", "--target", "price", "-o", "m").stdout.split())
    for phrase in (
        "regression",
        "id left out an id",
        "sold date (day first)",
        "zip category",
        "2 rows whose target",
        "Baseline",
    ):
        assert phrase in shown
    new = houses(400, seed=1).query("sold.dt.day <= 12 and zip == '90210'").iloc[:, ::-1]
    Path("new.csv").write_text(
        new.to_csv(index=False, date_format="%d/%m/%Y").replace("\n", "\n\n", 2)
    )
    assert scores(run, "m", "new.csv")["rmse"] < 0.15 * TABLE.price.std()
    run("predict", "m", "new.csv", "-o", "p.csv", "--keep", "id")
    written = pd.read_csv("p.csv")
    assert written["id"].tolist() == new["id"].tolist()
    np.testing.assert_allclose(written["prediction"], steepest.load("m").predict(new))
    new.drop(columns="area").to_csv("short.csv", index=False)
    assert "no column 'area'" in run("predict", "m", "short.csv", fails=True).stderr
    assert "Did you mean 'price'?" in run("train", "t.csv", "--target", "Prize", fails=True).stderr
    assert "--layers" in run("train", "t.csv", "--layers", 5, fails=True).stderr


def test_flags_override_each_inference(run):
    TABLE.to_csv("t.csv", index=False)
    flags = "--target rooms --task regression --numeric zip,id --categorical area --drop town"
    run("train", "t.csv", "-o", "m", "--epochs", 1, *flags.split())
    model = steepest.load("m")
    assert isinstance(model, steepest.TabularRegressor)
    assert [model.column_types_[name] for name in ("id", "zip", "town")] == [
        "number",
        "number",
        "ignore",
    ]


def test_without_a_header_columns_go_by_position(run):
    TABLE.to_csv("t.csv", index=False, header=False)
    TABLE.drop(columns="zip").to_csv("new.csv", index=False, header=False)
    run("train", "t.csv", "--target", 5, "-o", "m", "--epochs", 2)
    predictions = run("predict", "m", "new.csv").stdout
    assert (
        predictions == run("predict", "m", "t.csv").stdout
        and scores(run, "m", "t.csv")["rows"] == 240
    )
    assert predictions.startswith(
        "prediction,probability_00777,probability_01234,probability_90210\n"
    )


@pytest.mark.parametrize("name", ["MLPClassifier", "TabularRegressor"])
def test_a_model_from_python_serves_the_command(name, run):
    model, X = fitted(name), inputs_of(name)
    model.save("m")
    pd.DataFrame(X).rename(columns=str).to_parquet("t.parquet")
    run("predict", "m", "t.parquet", "-o", "p.parquet")
    assert pd.read_parquet("p.parquet")["prediction"].tolist() == model.predict(X).tolist()


def test_users_text_stays_text(run):
    labels = np.array(["<script>alert(1)</script>", "=1+1", "-5", r"$\frac$"])[
        np.digitize(TABLE.area, [70, 110, 150])
    ]
    TABLE.rename(columns={"area": "面積</text>", "id": "@id"}).assign(label=labels).to_csv(
        "t.csv", index=False
    )
    run("train", "t.csv", "--target", "label", "-o", "m", "--report", "r.html", "--epochs", 9)
    page = Path("r.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page and "面積&lt;/text&gt;" in page
    assert page.count("<svg") > 4 and 'src="' not in page
    assert "leading '" in run("predict", "m", "t.csv", "-o", "p.csv", "--keep", "@id").stderr
    written = pd.read_csv("p.csv")
    assert set(written["prediction"]) == {"'=1+1", *labels} - {"=1+1"} and "'@id" in written
    run("predict", "m", "t.csv", "-o", "p.parquet")
    assert set(pd.read_parquet("p.parquet")["prediction"]) == set(labels)


def test_the_report_on_images(run):
    run("train", "digits", "--report", "r.html", "--epochs", 2)
    page = Path("r.html").read_text(encoding="utf-8")
    assert all(
        word in page
        for word in ("validation", "Confusion", "Calibration", "Pixel importance", "worst")
    )


def test_the_options_offer_every_activation_and_loss():
    assert typing.get_args(options.ActivationName) == tuple(ACTIVATIONS)
    assert set(typing.get_args(options.LossName)) == set(LOSSES) - {"linear"}


def test_a_file_in_another_style_than_trainings_gives_the_same_predictions(run):
    table = TABLE.assign(
        sex=np.where(TABLE.area > 99, "男", "女"),
        garden=TABLE.garden.map({True: "TRUE", False: "x"}),
    )
    table = table.drop(columns="town")
    table.to_csv("de.csv", sep=";", decimal=",", encoding="cp932")
    assert "See --encoding" in run("train", "de.csv", fails=True).stderr
    options = "--target price -o m --epochs 3 --missing x --encoding cp932"
    assert "the saved index" in run("train", "de.csv", *options.split()).stdout
    new = table[table.sex == "男"][:1].assign(area=109.125, zip="01234", garden="TRUE")
    new.to_parquet("new.parquet")
    new.assign(zip=1234, garden=1).to_excel("new.xlsx", index=False)
    new.to_csv("new.csv", index=False)
    new.to_csv("new-de.csv", sep=";", decimal=",", index=False, encoding="cp932")
    results = [
        run("predict", "m", *arguments.split())
        for arguments in ("new.parquet", "new.xlsx", "new.csv", "new-de.csv --encoding cp932")
    ]
    assert len({result.stdout for result in results}) == 1 and "unseen" not in results[-1].stderr
    new.assign(zip="99999").to_csv("new.csv", index=False)
    assert "unseen in training in 'zip'" in run("predict", "m", "new.csv").stderr


def test_labels_come_back_as_they_were_written(run):
    TABLE.assign(price=np.where(TABLE.area > 99, "+1", "-1")).to_csv("t.csv", index=False)
    run("train", "t.csv", "-o", "m", "--epochs", 3)
    assert {line[:2] for line in run("predict", "m", "t.csv").stdout.splitlines()[1:]} == {
        "+1",
        "-1",
    }


def test_an_archive_with_parts_and_one_hot_labels(run):
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = np.eye(3)[X.argmax(1)]
    np.savez("t.npz", X_train=X[:150], y_train=y[:150], X_test=X[150:], y_test=y[150:])
    run("train", "t.npz", "-o", "m", "--epochs", 20)
    assert steepest.load("m").n_features_in_ == 3 and scores(run, "m", "t.npz")["rows"] == 50


def test_na_is_a_class_when_the_user_says_so(run):
    table = pd.DataFrame({"x": np.arange(90) % 3 + 0.5, "region": ["EU", "NA", "AS"] * 30})
    table.to_csv("t.csv", index=False)
    said = run("train", "t.csv", "--target", "region", "--epochs", 1).stdout
    assert "Left out 30 rows" in said and "categorical" in said
    with pytest.warns(UserWarning, match="Left out 30 rows"):
        steepest.TabularClassifier(max_iter=1).fit("t.csv", "region")
    run("train", "t.csv", "--target", "region", "--categorical", "region", "-o", "m")
    scores = json.loads(run("evaluate", "m", "t.csv", "--json").stdout)
    assert (scores["rows"], scores["accuracy"]) == (90, 1)


def test_a_year_first_date_keeps_its_order(run):
    days = pd.date_range("2023-01-01", periods=120, freq="5D")
    table = pd.DataFrame({"day": days, "y": np.arange(120) + 0.5})
    table.to_csv("short.csv", index=False, date_format="%y/%m/%d")
    table.to_csv("iso.csv", index=False)
    assert "--year-first" in run("train", "short.csv", fails=True).stderr
    run("train", "short.csv", "--year-first", "--epochs", 2, "-o", "m")
    assert run("predict", "m", "short.csv").stdout == run("predict", "m", "iso.csv").stdout


@pytest.mark.parametrize("label", [{"town": "Total"}, {"id": "TOTAL"}, {}])
def test_a_row_of_totals_is_left_out(label, run):
    table = houses().astype({"id": str})
    table.to_csv("clean.csv", index=False)
    total = pd.DataFrame([label | {"price": table.price.sum()}])
    pd.concat([table, total]).to_csv("summed.csv", index=False)
    for name in ("clean", "summed"):
        said = run("train", f"{name}.csv", "--target", "price", "--epochs", 2, "-o", name).stdout
        assert ("Left out the last row" in said) == (name == "summed")
    assert (
        run("predict", "summed", "clean.csv").stdout == run("predict", "clean", "clean.csv").stdout
    )
    assert "far from all the others" in run("evaluate", "clean", "summed.csv").stderr


def test_doubtful_targets_are_pointed_out(run):
    table = houses().assign(sold_on=["Yes", "yes", "No"] * 80)
    table.loc[7, "price"] = 250_000_000
    table.to_csv("t.csv", index=False)
    with pytest.warns(UserWarning, match="far"):
        steepest.TabularRegressor(max_iter=1).fit("t.csv", "price")
    assert "'Yes', 'yes'" in run("train", "t.csv", "--target", "sold_on", "--epochs", 1).stdout


def test_predict_points_out_cells_unlike_trainings_and_ignores_a_names_case(run):
    table = houses().dropna()
    table.to_csv("t.csv", index=False)
    run("train", "t.csv", "--target", "price", "--epochs", 1, "-o", "m")
    clean = run("predict", "m", "t.csv")
    table.rename(columns=str.upper).to_csv("upper.csv", index=False)
    assert (run("predict", "m", "upper.csv").stdout, clean.stderr) == (clean.stdout, "")
    table[:3].assign(area=[1e4, 1e4, None]).to_csv("odd.csv", index=False)
    said = run("predict", "m", "odd.csv").stderr
    assert "2 rows have a value far outside" in said and "1 row has a gap" in said


def predictions(run, *arguments):
    return pd.read_csv(io.StringIO(run("predict", *arguments).stdout))


def test_two_classes_are_scored_by_their_rarer_one(run):
    table = TABLE.assign(price=np.where(TABLE.area > 175, "dear", "fair"))
    table.to_csv("t.csv", index=False)
    said = run("train", "t.csv", "-o", "m", "--epochs", 9, "--report", "r.html").stdout
    assert "The event is 'dear'" in said and "later dates in 'sold'" in said
    page = Path("r.html").read_text(encoding="utf-8")
    parts = (
        "average precision",
        "ROC curve",
        "predicted probability of dear",
        "threshold",
        "Effect of area",
    )
    assert [part for part in parts if part not in page] == []
    found = scores(run, "m", "t.csv")
    assert found["baseline"]["average_precision"] == pytest.approx((table.price == "dear").mean())
    assert found["auc"] > 0.95
    written = predictions(run, "m", "t.csv", "--threshold", 0.02, "--explain")
    assert ((written.prediction == "dear") == (written.probability_dear >= 0.02)).all()
    total = written.base_value + written.filter(like="contribution_").sum(axis=1)
    np.testing.assert_allclose(total, written.probability_dear, atol=1e-5)
    assert "--interval" in run("predict", "m", "t.csv", "--interval", 0.9, fails=True).stderr
    assert "'fair'" in run("train", "t.csv", "--event", "cheap", fails=True).stderr


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ("--group rooms", "each from a 'rooms' that its model never saw"),
        ("--time sold --loss tweedie --tweedie-power 1.2 --weight area", "each later, by 'sold'"),
        ("--validation v.csv --text town", "On 50 held-out rows, from v.csv"),
    ],
)
def test_the_score_says_which_question_it_answers(options, phrase, run):
    TABLE.to_csv("t.csv", index=False)
    houses(50, seed=1).to_csv("v.csv", index=False)
    said = run("train", "t.csv", "-o", "m", "--epochs", 2, *options.split()).stdout
    assert phrase in said and "another question" not in said
    written, model = predictions(run, "m", "v.csv", "--interval", 0.8), steepest.load("m")
    np.testing.assert_allclose(written[["lower", "upper"]], model.predict_interval("v.csv", 0.8))
    assert model.loss == ("tweedie" if "tweedie" in options else "squared_error")


def test_predict_keeps_any_column_and_imports_nothing_slow(run):
    fitted("TabularRegressor").save("m")
    Path("parts").mkdir()
    keys = pa.array([uuid.UUID(int=n).bytes for n in range(len(TABLE))], pa.binary(16))
    table = pa.table(TABLE).append_column(
        "key", keys.cast(pa.uuid()) if hasattr(pa, "uuid") else keys
    )
    parquet.write_table(table.append_column("tags", [[[1, 2]] * len(TABLE)]), "parts/0.parquet")
    code = """import sys, steepest.cli
for command in ("predict m parts -o p.csv --keep key,tags", "evaluate m parts --target price"):
    sys.argv = ["steepest", *command.split()]
    try:
        steepest.cli.main()
    except SystemExit as stop:
        assert not stop.code
print({"sklearn", "pandas", "matplotlib"} & set(sys.modules))"""
    assert python(code).stdout.endswith("set()\n")
    written = pd.read_csv("p.csv")
    assert written.key.nunique() == len(TABLE) and set(written.tags) == {"[1, 2]"}
    assert "is an input" in run("predict", "m", "parts", "-o", "parts/0.parquet", fails=True).stderr


def test_a_model_name_is_claimed_by_one_command_only(run):
    with claiming_model_name("t.csv") as first, claiming_model_name("t.csv") as second:
        assert (first.name, second.name) == ("t.safetensors", "t-2.safetensors")
    with pytest.raises(OSError), claiming_model_name("t.csv") as third:
        raise OSError
    assert not third.exists()


@pytest.mark.parametrize("fate", ["turned into another error", "swallowed"])
def test_ctrl_c_always_gives_status_130(fate):
    class Swallowing:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(SystemExit, match="130"), exiting_on_ctrl_c():
        if fate == "swallowed":
            Swallowing()
            for _ in range(500):
                time.sleep(0.01)
        else:
            with contextlib.suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
            raise RuntimeError
    signal.signal(signal.SIGINT, usual)


def test_predictions_may_not_join_a_folder_of_parquet_files(run):
    Path("parts").mkdir()
    TABLE.to_parquet("parts/0.parquet")
    assert "part of one" in run("predict", "m", "parts", "-o", "parts/p.parquet", fails=True).stderr
