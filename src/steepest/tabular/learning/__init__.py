"""The steps of training, which `tabular.train` puts in order."""
