"""The vector language that kernels are written in, and how they are compiled and cached."""
