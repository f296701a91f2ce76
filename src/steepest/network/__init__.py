"""A network's sizes, its flat vector of parameters, and how they start."""

from .network import Network

__all__ = ["Network"]
