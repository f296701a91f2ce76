"""One training step: gather rows, go forward, go back, and update the weights."""
