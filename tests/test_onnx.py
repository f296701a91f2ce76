import numpy as np
import onnx
import pytest
from conftest import onnx_session
from numpy.testing import assert_allclose, assert_array_equal
from samples import fitted, houses, outputs_of
from sklearn.datasets import load_wine

from steepest import MLPClassifier, MLPRegressor
from steepest.engine import ACTIVATIONS

X, GRAPES = load_wine(return_X_y=True)


def exported(model, tmp_path):
    model.to_onnx(tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
    return onnx_session(tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("y", "options"),
    [
        *((GRAPES, {"activation": name}) for name in ACTIVATIONS),
        (np.array(["a", "b", "c"])[GRAPES], {"loss": "logistic"}),
        (GRAPES > 0, {}),
        (GRAPES * 0, {}),
        (np.eye(3, dtype=int)[GRAPES], {}),
    ],
)
def test_classifiers(y, options, tmp_path):
    model = MLPClassifier((8, 6), max_iter=20, random_state=0, **options).fit(X, y)
    label, probabilities = exported(model, tmp_path).run(None, {"X": X.astype(np.float32)})
    assert_allclose(probabilities, model.predict_proba(X), atol=1e-5)
    assert_array_equal(label, model.predict(X))


@pytest.mark.parametrize(
    ("y", "loss", "offset"),
    [(X[:, -1], "squared_error", 0), (X[:, -2:], "poisson", 0), (X[:, 0], "huber", 1e9)],
)
def test_regressors(y, loss, offset, tmp_path):
    model, rows = MLPRegressor(loss, max_iter=20, random_state=0).fit(X + offset, y), X + offset
    (prediction,) = exported(model, tmp_path).run(
        None, {"X": rows if offset else rows.astype(np.float32)}
    )
    assert_allclose(prediction, model.predict(rows), rtol=1e-5)


@pytest.mark.parametrize("name", ["TabularClassifier", "TabularRegressor"])
def test_tabular_models_carry_their_column_coding(name, tmp_path):
    model, table = fitted(name), houses(50, seed=1)
    table.loc[0, "town"], table.loc[1, "area"], table.loc[2, "area"] = "Oslo", np.nan, 1e4
    session = exported(model, tmp_path)
    columns = table.assign(
        sold=table["sold"].astype("datetime64[s]").astype("int64").astype(float),
        garden=table["garden"].astype(str).str.lower(),
    )
    feed = {given.name: columns[[given.name]].to_numpy() for given in session.get_inputs()}
    assert_allclose(session.run(None, feed)[-1], outputs_of(model, table), rtol=1e-4, atol=1e-5)
