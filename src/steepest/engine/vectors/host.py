"""What the processor that we compile for can do."""

import platform

import numpy as np
from llvmlite import binding
from numba import config

# Numba's own settings come first, so that NUMBA_CPU_NAME=generic narrows the vectors too.
FEATURES: str = config.CPU_FEATURES  # type: ignore[attr-defined]
if FEATURES is None:
    FEATURES = binding.get_host_cpu_features().flatten()

_flags = FEATURES.split(",")
VECTOR_BYTES = 64 if "+avx512f" in _flags else 32 if "+avx" in _flags else 16
CACHE_LINE = 64
# Rows come in multiples of this: whole tiles, and whole vectors when transposed.
ROW_GROUP = max(8, VECTOR_BYTES // 4)
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
IS_ARM = platform.machine().lower() in ("aarch64", "arm64")


def lanes(dtype: np.dtype) -> int:
    """How many numbers of this type fill a vector."""
    return VECTOR_BYTES // dtype.itemsize
