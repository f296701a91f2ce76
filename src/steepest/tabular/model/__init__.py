"""The parts of a fitted model, and what can be asked of it. Nothing here trains."""
