"""Cut free text into terms, in any script, and hash them.

A saved model holds these hashes, so the rules here are part of the model format.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy import ndarray

_BITS = 20
BUCKETS = 1 << _BITS
_MOST_LETTERS = 2000  # The rest of a longer cell is not read.
_LETTERS_AT_ONCE = 200_000
_SEPARATORS = re.compile(
    r"[\s\0-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u3004\u3008-\u301f\uff01-\uff0f]+"
)
# Thai, Lao, Myanmar, Khmer, Chinese and Japanese put no spaces between words. Each of their
# letters counts as a word, so that pairs of words are pairs of letters.
_UNSPACED = [(0xE00, 0xF00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x2E80, 0xA000)]
_UNSPACED_EDGES = np.ravel(_UNSPACED)
_SPACE = ord(" ")
_MIXER = np.uint32(0x9E3779B1)
_POWERS = np.cumprod(np.full(32, 0x01000193, np.uint32), dtype=np.uint32)


def hashed_terms(texts: Sequence[str | None]) -> tuple[ndarray, ndarray]:
    """The row and the bucket of each distinct term of each text, in order of rows."""
    cleaned = [_SEPARATORS.sub(" ", f" {(text or '')[:_MOST_LETTERS].lower()} ") for text in texts]
    # A part at a time, so that sorting stays in the processor's cache.
    parts = np.cumsum([len(text) for text in cleaned]) // _LETTERS_AT_ONCE
    edges = [0, *(np.flatnonzero(np.diff(parts)) + 1).tolist(), len(texts)]
    keys = np.concatenate([_keys(cleaned[start:stop], start) for start, stop in pairwise(edges)])
    return keys >> _BITS, keys & (BUCKETS - 1)


def _keys(texts: list[str], first_row: int) -> ndarray:
    """row * BUCKETS + bucket for each term, sorted. Each text begins and ends with a space."""
    letters = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), "<u4")
    rows = np.arange(first_row, first_row + len(texts)).repeat([len(text) for text in texts])
    words, word_rows = _words(letters, rows)
    terms = [
        (words, word_rows),
        _groups(words, word_rows, 2),
        _groups(letters, rows, 3),
        _groups(letters, rows, 4),
    ]
    keys = np.concatenate(
        [where << _BITS | (hashes * _MIXER) >> (32 - _BITS) for hashes, where in terms]
    )
    keys.sort()
    return keys[np.diff(keys, prepend=-1) > 0]


def _words(letters: ndarray, rows: ndarray) -> tuple[ndarray, ndarray]:
    """Each word's hash and row."""
    spaces = letters == _SPACE
    alone = spaces | (_UNSPACED_EDGES.searchsorted(letters, "right") % 2 == 1)
    begins = alone | np.roll(alone, 1)
    starts = np.flatnonzero(begins)
    offsets = np.arange(len(letters)) - starts[begins.cumsum() - 1]
    hashes = np.add.reduceat(letters * _POWERS[offsets % len(_POWERS)], starts, dtype=np.uint32)
    kept = ~spaces[starts]
    return hashes[kept], rows[starts[kept]]


def _groups(items: ndarray, rows: ndarray, size: int) -> tuple[ndarray, ndarray]:
    """The hash and row of each run of ``size`` neighbours that lies within one row."""
    count = max(0, len(items) - size + 1)
    hashes = np.full(count, size, np.uint32)
    for offset in range(size):
        hashes = (hashes ^ items[offset : offset + count]) * _MIXER
        hashes ^= hashes >> 15
    within = rows[:count] == rows[size - 1 :]
    return hashes[within], rows[:count][within]
