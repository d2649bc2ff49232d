"""Batches of rows as the bytes of a file."""

import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import polars as pl

from arena.exchange.importing.rows import as_json
from ratings.reading.formulas import defuse


class Outlet(io.RawIOBase):
    """A file for libraries to write to, which is emptied as they go."""

    def __init__(self) -> None:
        self.waiting: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.waiting.append(bytes(data))
        return len(self.waiting[-1])

    def drain(self) -> bytes:
        data, self.waiting = b"".join(self.waiting), []
        return data


def csv(batches: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    for number, batch in enumerate(batches):
        flat = batch.with_columns(as_json(column) for column in batch if column.dtype == pl.List)
        written = io.BytesIO()
        flat.with_columns(defuse(pl.col(risky_columns(flat)))).write_csv(written, include_header=number == 0)
        yield written.getvalue()


def risky_columns(batch: pl.DataFrame) -> list[str]:
    """Most have a letter or digit at the start of each cell, and defusing them takes longer than writing."""
    starts = batch.select(pl.col(pl.String).str.head(1).unique().drop_nulls().implode())
    return [name for name, signs in starts.row(0, named=True).items() if not all(map(str.isalnum, signs))]


def json_lines(batches: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    for batch in batches:
        written = io.BytesIO()
        batch.write_ndjson(written)
        yield written.getvalue()


def parquet(batches: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    # Here, since the other formats need not wait for it.
    from pyarrow.parquet import ParquetWriter

    outlet, writer = Outlet(), None
    for batch in batches:
        table = batch.to_arrow(compat_level=pl.CompatLevel.oldest())
        writer = writer or ParquetWriter(outlet, table.schema, compression="zstd")
        if batch.height:
            writer.write_table(table)
        yield outlet.drain()
    assert writer
    writer.close()
    yield outlet.drain()


WRITERS: dict[str, Callable[[Iterable[pl.DataFrame]], Iterator[bytes]]] = {
    "csv": csv,
    "jsonl": json_lines,
    "parquet": parquet,
}
