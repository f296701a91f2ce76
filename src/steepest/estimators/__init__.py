"""What the estimators of all three families share of scikit-learn's contract."""
