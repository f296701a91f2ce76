"""A text file's lines, and the formats of text that are no table."""

import io
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from ..errors import ReadError
from .lines import LONGEST_ROW

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 1000, 1 << 20
_LIBSVM = re.compile(r"[-+\d.,e]+( qid:\d+)?( +\d+:[-+\d.e]+){2,}\s*(#.*)?")


@dataclass
class TextFile:
    label: str
    open_bytes: Callable[[], pa.NativeFile]  # Opens the file afresh each time.
    encoding: str = "utf-8"

    def lines(self, skip: int = 0) -> Iterator[str]:
        with io.TextIOWrapper(
            self.open_bytes(), self.encoding, "surrogateescape", newline=""
        ) as file:
            lines = enumerate(iter(lambda: file.readline(LONGEST_ROW), ""), start=1)
            for number, line in itertools.islice(lines, skip, None):
                if len(line) == LONGEST_ROW:
                    raise ReadError(f"{self.label}, line {number} is longer than the limit, 4 MB.")
                if "\0" in line or (not line.isascii() and re.search("[\udc80-\udcff]", line)):
                    raise ReadError(
                        f"{self.label}, line {number} is not {self.encoding} text, and the file "
                        "is not Parquet, a workbook or .npz either. If it is text, give its "
                        "encoding, such as cp1252, cp932 or utf-16.",
                        "encoding",
                    )
                yield line.removeprefix("\ufeff") if number == 1 else line

    def first_lines(self, skip: int) -> list[str]:
        """Enough of them to show the table's layout."""
        first, size = list[str](), 0
        for line in itertools.islice(self.lines(skip), _SAMPLE_LINES):
            first.append(line)
            if (size := size + len(line)) > _SAMPLE_CHARACTERS and len(first) >= 10:
                break
        if not re.search(r"[^\W_]", "".join(first)):
            raise ReadError(f"{self.label} is empty.")
        if any(_LIBSVM.fullmatch(line.rstrip()) for line in (first[0], first[-1])):
            raise ReadError(
                f"{self.label} is in libsvm's format, which is for sparse matrices. Read it in "
                "Python with sklearn.datasets.load_svmlight_file, and give that to an MLP."
            )
        if first[0].lstrip("[ ").startswith('{"'):
            raise ReadError(f"{self.label} is JSON. Read it with pandas, or save it as CSV.")
        return first
