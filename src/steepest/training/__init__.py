"""Epochs, schedules, stopping and the full-batch solvers, on any source of rows."""
