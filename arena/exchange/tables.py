"""Rows between the database and Polars, in bulk."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, islice, repeat
from typing import Any

import polars as pl
from django.db import connection
from django.db.models import Model, QuerySet

ROWS_A_STATEMENT = 250
BULK_CACHE_KIB = 256 * 1024


def insert(model: type[Model], rows: pl.DataFrame, **constants: Any) -> None:
    """Fields that are in neither `rows` nor `constants` get their defaults."""
    columns: dict[str, Any] = {}
    for field in model._meta.concrete_fields:
        if field.attname in rows.columns and rows[field.attname].count():
            columns[field.attname] = rows[field.attname].to_list()
        elif not field.primary_key:
            value = field.get_db_prep_save(constants.get(field.attname, field.get_default()), connection)
            # Left out where it is null, which is the slowest value to bind.
            if value is not None:
                columns[field.attname] = repeat(value, rows.height)
    quote = connection.ops.quote_name
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    values = zip(*columns.values(), strict=True)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in values:
                    copy.write_row(row)
            return
        # Many rows to a statement halve SQLite's time. Django's cursor would scan each for marks.
        marks = f"({','.join('?' * len(columns))})"
        while some := list(islice(values, ROWS_A_STATEMENT)):
            statement = f"INSERT INTO {target} VALUES {','.join([marks] * len(some))}"
            connection.connection.execute(statement, list(chain.from_iterable(some)))


@contextmanager
def large_cache() -> Iterator[None]:
    """In its default 2 MB, SQLite writes the same pages of an index again and again in one transaction."""
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        [usual] = cursor.execute("PRAGMA cache_size").fetchone()
        cursor.execute(f"PRAGMA cache_size = -{BULK_CACHE_KIB}")
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute(f"PRAGMA cache_size = {usual}")


def select(rows: QuerySet[Any], columns: Mapping[str, Any]) -> pl.DataFrame:
    """A batch of rows, sorted by the first column. `columns` maps fields to Polars types.

    Each column comes as one JSON text, so no value becomes a Python object and other threads run meanwhile.
    Keep to whole numbers and text: SQLite rounds the fractions that it writes.
    """
    query, parameters = rows.values_list(*columns).query.sql_with_params()
    names = [f"c{number}" for number in range(len(columns))]
    as_json = "json_agg({})::text" if connection.vendor == "postgresql" else "json_group_array({})"
    gathered = ", ".join(map(as_json.format, names))
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH batch ({', '.join(names)}) AS ({query}) SELECT {gathered} FROM batch", parameters
        )
        texts = dict(zip(columns, cursor.fetchone(), strict=True))
    if not any(text and text != "[]" for text in texts.values()):
        return pl.DataFrame(schema=dict(columns))
    decoded = (pl.col(name).str.json_decode(pl.List(dtype)).explode() for name, dtype in columns.items())
    return pl.DataFrame(texts).select(decoded).sort(next(iter(columns)))


def as_seconds(microseconds: pl.Series) -> pl.Series:
    # In NumPy, since Polars would multiply by the inverse, which is inexact.
    return pl.Series(microseconds.to_numpy() / 1e6, nan_to_null=True)
