"""The vector language that kernels are written in, and how they are compiled and cached.

Numba has no vector type, so the engine writes LLVM's instructions itself. A kernel is a Python
function that runs once, during compilation. Its operands are `Value`s and `Array`s, whose
operators each add an instruction to the compiled program.

>>> def double(matrix: Array) -> None:
...     for row, column in vectors(matrix):
...         matrix[row, column] = 2 * matrix.vector(row, column)
"""

from .arrays import Array, Record, Records, stack_array
from .compiler import entry_point
from .control import Variable, cases, choose, code_of, loop, loop_while, strips, vectors, when
from .kernels import either, kernel, routine
from .values import FLOAT32, FLOAT64, INT32, INT64, Value, integer, maximum, minimum, real, where

__all__ = [
    "FLOAT32",
    "FLOAT64",
    "INT32",
    "INT64",
    "Array",
    "Record",
    "Records",
    "Value",
    "Variable",
    "cases",
    "choose",
    "code_of",
    "either",
    "entry_point",
    "integer",
    "kernel",
    "loop",
    "loop_while",
    "maximum",
    "minimum",
    "real",
    "routine",
    "stack_array",
    "strips",
    "vectors",
    "when",
    "where",
]
