"""Excel workbooks."""

import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

import fastexcel
import polars as pl

from ratings.errors import RatingsError
from ratings.reading import limits
from ratings.reading.headers import ROWS_SEARCHED, column_names, familiar_cells, find_header
from ratings.reading.source import Source, numbered, pick, without_blank_rows


def open_workbook(path: Path, named: Collection[str]) -> Source:
    """The visible sheet whose header is most familiar: a workbook often starts with notes or a summary."""
    tables = []
    try:
        _check_limits(path)
        book = fastexcel.read_excel(path.read_bytes())
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible == "visible" and (table := _below_header(sheet.to_polars(), named)) is not None:
                tables.append((familiar_cells(table.columns, named), name, table))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, fastexcel.FastExcelError) as error:
        raise RatingsError(
            f"{path.name} is not a readable xlsx workbook. If it is a zip archive, unpack it first."
        ) from error
    if not tables:
        raise RatingsError(f"{path.name} is empty. Export or save it again.")
    _, name, best = max(tables, key=lambda found: found[0])
    for _, other, table in tables:
        if other != name and set(table.columns) == set(best.columns):
            raise RatingsError(
                f"{path.name} has the same columns in sheets {name!r} and {other!r}. "
                "Save each sheet that should count as a file of its own."
            )
    columns = best.columns[1:]
    return Source(path.name, columns, columns, lambda wanted, _: iter([pick(best, wanted)]), all_text=True)


def _below_header(cells: pl.DataFrame, named: Collection[str]) -> pl.DataFrame | None:
    rows = [[cell or "" for cell in row] for row in cells.head(ROWS_SEARCHED).iter_rows()]
    at = find_header(rows, named)
    if at is None:
        return None
    table = cells.slice(at + 1)
    table.columns = column_names(rows[at])
    return without_blank_rows(numbered(table, at + 2))


def _check_limits(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so two cells in far corners cost as much as billions."""
    unpacked, cells, packed = 0, 0, path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            member.file_size = limits.MAX_BYTES  # the declared size may be a lie, so count the real one
            rows, columns, tail = 0, 0, b""
            with archive.open(member) as content:
                while chunk := content.read(4 * limits.MB):
                    unpacked += len(chunk)
                    limits.check_size(path.name, unpacked, packed, limits.MAX_SHEET_BYTES)
                    height, width = _extent(tail + chunk)
                    rows, columns, tail = max(rows, height), max(columns, width), chunk[-200:]
            limits.check_shape(path.name, columns=columns)
            cells += rows * columns
            if cells > limits.MAX_SHEET_CELLS:
                raise RatingsError(
                    f"{path.name} spans more than {limits.MAX_SHEET_CELLS:,} cells. "
                    "Clear stray cells far from the table, or save it as CSV."
                )


def _extent(xml: bytes) -> tuple[int, int]:
    """The last row and column among the cells that have content. Those with only a format close at once."""
    tags = pl.Series([xml.decode("latin-1")]).str.extract_all(
        r"""\sr\s*=\s*["'][A-Za-z]+\d+["'](?:[^<>]*[^/<>])?>"""
    )[0]
    rows = tags.str.extract(r"(\d{1,12})").cast(pl.Int64).max()
    letters = tags.str.extract(r"""["']([A-Za-z]{1,8})""").str.to_uppercase().unique()
    columns = [sum((ord(sign) - 64) * 26**at for at, sign in enumerate(reversed(each))) for each in letters]
    return rows or 0, max(columns, default=0)
