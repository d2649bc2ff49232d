"""Votes from files and frames."""

from pathlib import Path
from typing import Any

import polars as pl

from ratings.votes import OUTCOMES, Votes

NAMES = {"left": "model_a", "right": "model_b", "worker": "voter", "judge": "voter", "question_id": "prompt"}
WORDS = {"left": "model_a", "right": "model_b", "tie (bothbad)": "both_bad"}


def read_table(path: str | Path) -> pl.DataFrame:
    readers: dict[str, Any] = {".csv": pl.read_csv, ".parquet": pl.read_parquet}
    table: pl.DataFrame = readers.get(Path(path).suffix, pl.read_ndjson)(path)
    return table


def read(
    data: Any,
    *,
    a: str | None = None,
    b: str | None = None,
    winner: str | None = None,
    loser: str | None = None,
    score_a: str | None = None,
    score_b: str | None = None,
) -> Votes:
    if isinstance(data, Votes):
        return data
    if isinstance(data, str | Path):
        data = [data]
    if isinstance(data, list | tuple):
        data = pl.concat([read_table(path) for path in data], how="diagonal_relaxed")
    table = data if isinstance(data, pl.DataFrame) else pl.from_pandas(data)
    named = {column: role for column, role in ((a, "model_a"), (b, "model_b"), (winner, "winner")) if column}
    table = table.rename(NAMES | named, strict=False)
    table = table.with_columns(pl.col("model_a", "model_b", "winner").cast(pl.String))
    names = pl.concat([table["model_a"].unique(), table["model_b"].unique()]).unique().sort()
    return Votes(
        table.with_columns(
            pl.col("model_a", "model_b").cast(pl.Enum(names)),
            pl.col("winner").replace(WORDS).cast(pl.Enum(OUTCOMES)),
        )
    )
