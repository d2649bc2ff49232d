"""Votes from files and frames. docs/formats.md lists what is understood.

A container (CSV, JSON, Parquet, xlsx, a frame) gives batches of rows; a layout says which columns hold the
vote; and the checks turn those into Votes.
"""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from ratings.errors import RatingsError
from ratings.reading.batches import read_source
from ratings.reading.checks import with_one_enum
from ratings.reading.containers import open_source, read_table
from ratings.reading.enums import stack
from ratings.reading.layouts import named_layout
from ratings.votes import Votes

__all__ = ["read", "read_table"]


def read(
    data: object,
    *,
    a: str | None = None,
    b: str | None = None,
    winner: str | None = None,
    loser: str | None = None,
    score_a: str | None = None,
    score_b: str | None = None,
    text: bool = False,
) -> Votes:
    """Checked votes from a path, a pandas or Polars frame, or a list of those.

    Known layouts are recognised by their columns. For any other table, name the columns: `a`, `b` and
    `winner`; or `winner` and `loser`; or `a`, `b`, `score_a` and `score_b`, of which the higher wins.
    With `text`, the votes also have `conversation_a` and `conversation_b`, where the source has them.

    Raises RatingsError, which names the row, the column and the remedy.
    """
    layout = named_layout(a, b, winner, loser, score_a, score_b)
    named = list(layout.needs.values()) if layout else []
    parts = [
        each if isinstance(each, Votes) else read_source(open_source(each, named), layout, text)
        for each in (data if isinstance(data, list | tuple) else [data])
    ]
    if not parts:
        raise RatingsError("There is nothing to read. Name at least one file of votes.")
    return parts[0] if len(parts) == 1 else _joined(parts)


def _joined(parts: Sequence[Votes]) -> Votes:
    frame = with_one_enum(stack([part.frame for part in parts]))
    if "count" in frame.columns:
        frame = frame.with_columns(pl.col("count").fill_null(1))
    left_out = sum((Counter(part.left_out) for part in parts), Counter[str]())
    return Votes(frame, dict(left_out), ", ".join(dict.fromkeys(part.layout for part in parts)))
