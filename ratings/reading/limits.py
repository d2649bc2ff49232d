"""How much a file may hold. docs/formats.md states these limits."""

import numpy as np
import polars as pl

from ratings.errors import RatingsError

MB = 2**20
MAX_BYTES = 32 * 1024 * MB
MAX_ROWS = 100_000_000
MAX_COLUMNS = 2_000
MAX_ROW_BYTES = 64 * MB
MAX_DEPTH = 64
MAX_SHEET_CELLS = 20_000_000
MAX_SHEET_BYTES = 1024 * MB
# Real votes shrink 5 to 50 times; a file made to exhaust memory shrinks about 1,000 times.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 64 * MB


def check_size(name: str, unpacked: int, packed: int, most: int = MAX_BYTES) -> None:
    if unpacked > most:
        raise RatingsError(f"{name} holds more than {most // MB:,} MB. Split it into several files.")
    if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise RatingsError(
            f"{name} unpacks to more than {MAX_EXPANSION} times its size. "
            "If it is genuine, save it without compression."
        )


def check_shape(name: str, *, rows: int = 0, columns: int = 0) -> None:
    if rows > MAX_ROWS:
        raise RatingsError(f"{name} has more than {MAX_ROWS:,} rows. Split it into several files.")
    if columns > MAX_COLUMNS:
        raise RatingsError(f"{name} has more than {MAX_COLUMNS:,} columns. Remove those you do not need.")


def row_too_long(name: str) -> RatingsError:
    return RatingsError(
        f"{name} has a row of more than {MAX_ROW_BYTES // MB} MB. Save it with one record on each line."
    )


TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep. Remove the deeply nested field."


def first_too_deep(texts: pl.Series) -> int | None:
    """The position of the first JSON text that nests deeply enough to overflow a parser's stack."""
    suspects = (texts.str.count_matches(r"[\[{]") > MAX_DEPTH).arg_true()
    brackets = texts.gather(suspects).str.replace_all(r'"(?:[^"\\]|\\.)*"|[^\[\]{}"]+|"', "")
    for position, text in zip(suspects, brackets, strict=True):
        signs = np.frombuffer(text.encode(), dtype=np.uint8)
        if np.where((signs == ord("[")) | (signs == ord("{")), 1, -1).cumsum().max(initial=0) > MAX_DEPTH:
            return int(position)
    return None
