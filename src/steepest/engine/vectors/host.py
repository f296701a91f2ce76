"""What the processor that we compile for can do."""

import platform

import numpy as np
from llvmlite import binding
from numba import config

# Numba's own settings come first, so that NUMBA_CPU_NAME=generic narrows the vectors too.
NAME: str = config.CPU_NAME or binding.get_host_cpu_name()  # type: ignore[attr-defined]
FEATURES: str = config.CPU_FEATURES  # type: ignore[attr-defined]
if FEATURES is None:
    FEATURES = binding.get_host_cpu_features().flatten()

_flags = FEATURES.split(",")
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
IS_ARM = platform.machine().lower() in ("aarch64", "arm64")
VECTOR_BYTES = 64 if "+avx512f" in _flags else 32 if "+avx" in _flags else 16
VECTOR_REGISTERS = 32 if "+avx512f" in _flags or IS_ARM else 16
CACHE_LINE = 64
HAS_BFLOAT16 = "+avx512bf16" in _flags
# The instruction doubles the rate of products on AMD's Zen. On Intel's Xeons it halves it.
BFLOAT16_IS_FASTER = HAS_BFLOAT16 and NAME.startswith("znver")


def lanes(dtype: np.dtype) -> int:
    """How many numbers of this type fill a vector."""
    return VECTOR_BYTES // dtype.itemsize
