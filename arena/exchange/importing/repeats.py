"""Which of a file's votes the arena already has.

Two rows that only say "A beat B" are two votes, in one file or in two. A row is a repeat only where the
whole file has been here before, or where the row itself says which vote it is.
"""

from hashlib import sha256

import polars as pl

from arena.catalog.models import Arena
from arena.frames import Schema, frame_of

SAME_VOTE = ("model_a", "model_b", "winner", "count", "voter", "question_id", "tstamp", "turn")
STORED: Schema = {
    "model_a": pl.Int64,
    "model_b": pl.Int64,
    "winner": pl.Int8,
    "count": pl.Int64,
    "voter__pseudonym": pl.String,
    "question_id": pl.String,
    "tstamp": pl.Float64,
    "turn": pl.Int64,
}


def digest_of(rows: pl.DataFrame) -> str:
    """The same in any order of the rows."""
    exact = rows.select(
        (pl.col("tstamp") * 1000).round().cast(pl.Int64),
        pl.col(*SAME_VOTE).exclude("tstamp"),
        "category",
        "language",
    )
    digest = sha256()
    for part in exact.sort(exact.columns).iter_slices(100_000):
        digest.update(part.write_csv(include_header=False).encode())
    return digest.hexdigest()


def rows_seen_before(arena: Arena, file_name: str, rows: pl.DataFrame, digest: str) -> int:
    """All, if these votes were imported. If the file has grown since it was, the rows that it had then."""
    earlier = arena.imports.filter(visible=True)
    if earlier.filter(digest=digest).exists():
        return rows.height
    for each in earlier.filter(file_name=file_name, rows__lt=rows.height).order_by("-rows")[:3]:
        if each.digest == digest_of(rows.head(each.rows)):
            return each.rows
    return 0


def known_votes(arena: Arena, rows: pl.DataFrame) -> pl.Series:
    """Marks the rows that identify a stored vote: by their time to the second, or by voter and prompt.

    A vote that the file has three times and the arena twice is marked twice.
    """
    has_seconds = (rows["tstamp"] % 60 != 0).any()
    identified = (pl.col("voter").is_not_null() & (pl.col("question_id") != "")) | (
        pl.col("tstamp").is_not_null() & has_seconds
    )
    known = pl.repeat(False, rows.height, eager=True)
    stored = arena.votes.visible()
    if not rows.select(identified.any()).item():
        return known
    if not rows["tstamp"].has_nulls():
        stored = stored.filter(tstamp__range=(rows["tstamp"].min(), rows["tstamp"].max()))
    votes = frame_of(stored, STORED)
    if votes.is_empty():
        return known
    sides = pl.col("model_a", "model_b")
    names = dict(arena.contestants.values_list("pk", "name"))
    tally = (
        votes.with_columns(sides.replace_strict(names, return_dtype=pl.String), voter="voter__pseudonym")
        .group_by(SAME_VOTE)
        .len("stored")
    )
    return (
        rows.select(SAME_VOTE)
        .with_columns(sides.cast(pl.String))
        .join(tally, on=SAME_VOTE, how="left", nulls_equal=True, maintain_order="left")
        .select(identified & (pl.int_range(pl.len()).over(SAME_VOTE) < pl.col("stored").fill_null(0)))
        .to_series()
    )
