"""scikit-learn's contract: validation, labels, scaling and fitted attributes."""
