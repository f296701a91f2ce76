"""scikit-learn's own MLP tests and estimator checks, run against our classes."""

import importlib.util

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from steepest import MLPClassifier, MLPRegressor

USE_PRIVATE_NAMES = {
    "test_fit",
    "test_gradient",
    "test_learning_rate_warmstart",
    "test_adaptive_learning_rate",
    "test_n_iter_no_change",
    "test_n_iter_no_change_inf",
}
# test_faults.py asks what these still rightly ask.
DEMAND_A_FAULT = {
    "test_mlp_diverging_loss",
    "test_nonfinite_params",
    "test_early_stopping_stratified",
    "test_preserve_feature_names",
}

with pytest.MonkeyPatch.context() as patch:
    patch.setattr("sklearn.neural_network.MLPClassifier", MLPClassifier)
    patch.setattr("sklearn.neural_network.MLPRegressor", MLPRegressor)
    theirs = importlib.import_module("sklearn.neural_network.tests.test_mlp")

globals().update(
    (name, test)
    for name, test in vars(theirs).items()
    if name.startswith("test_") and name not in USE_PRIVATE_NAMES | DEMAND_A_FAULT
)
pytestmark = pytest.mark.filterwarnings("ignore:.*has no effect unless")


@pytest.fixture
def global_random_seed():
    return 42


def test_their_tests_use_our_classes():
    assert (theirs.MLPClassifier, theirs.MLPRegressor) == (MLPClassifier, MLPRegressor)


@parametrize_with_checks([MLPClassifier(), MLPRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)
