"""Compiled code: products, activations, losses, update rules, the step and its threads.

docs/architecture.md says how the pieces fit.
"""
