"""One network on a numeric matrix: the estimators that stand in for scikit-learn's."""
