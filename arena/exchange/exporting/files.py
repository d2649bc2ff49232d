"""A whole export: read at one moment, written in its format, and logged."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from hashlib import sha256
from zipfile import ZipFile, ZipInfo

import polars as pl
from django.template.loader import render_to_string
from django.utils import timezone

from arena.exchange.exporting.formats import WRITERS, Outlet, parquet
from arena.exchange.exporting.matches import Matches, one_moment, preferences
from arena.exchange.exporting.selection import CannotExport, Selection


def export(
    selection: Selection, format: str, who: str, report: Callable[[int], None] = lambda _: None
) -> Generator[bytes]:
    """The file's bytes. Use it on one thread, and for nothing else meanwhile, since it holds a transaction.

    CannotExport comes before the first bytes. `report` gets the number of rows so far.
    """
    rows: Counter[str] = Counter()
    main = "preferences" if selection.filters.preferences and format != "zip" else "votes"

    def table(matches: Matches, name: str) -> Iterator[pl.DataFrame]:
        for batch in matches.batches():
            batch = preferences(batch) if name == "preferences" else batch
            rows[name] += batch.height
            report(rows[main])
            yield batch

    entry = selection.arena.exports.create(who=who, what=selection.filters.describe(format))
    try:
        with one_moment():
            matches = Matches(selection)
            if format == "zip":
                names = ["votes", "preferences"] if selection.has_text else ["votes"]
                with closing(
                    bundle(selection, {name: table(matches, name) for name in names}, rows)
                ) as chunks:
                    yield from chunks
            else:
                yield from WRITERS[format](table(matches, main))
    except CannotExport:
        entry.delete()
        raise
    entry.rows = rows[main]
    entry.save(update_fields=["rows"])


def bundle(
    selection: Selection, tables: dict[str, Iterator[pl.DataFrame]], rows: Counter[str]
) -> Generator[bytes]:
    """A zip file in the layout of a Hugging Face dataset. `rows` fills up as the tables are read."""
    outlet, checksums, now = Outlet(), [], timezone.now()
    with ZipFile(outlet, "w") as archive:

        def add(path: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
            checksum, entry = sha256(), ZipInfo(path, now.timetuple()[:6])
            entry.external_attr = 0o644 << 16
            with archive.open(entry, "w", force_zip64=True) as file:
                for chunk in chunks:
                    checksum.update(chunk)
                    file.write(chunk)
                    yield outlet.drain()
            checksums.append(f"{checksum.hexdigest()}  {path}\n")

        for name, batches in tables.items():
            yield from add(f"data/{name}.parquet", parquet(batches))
        context = {"selection": selection, "arena": selection.arena, "rows": dict(rows), "now": now}
        yield from add("README.md", [render_to_string("exchange/data_card.md", context).encode()])
        yield from add("SHA256SUMS", ["".join(checksums).encode()])
    yield outlet.drain()
