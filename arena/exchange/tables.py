"""Rows between the database and Polars. Model instances would take twenty times as long."""

from collections.abc import Mapping
from itertools import repeat
from typing import Any

import polars as pl
from django.db import connection
from django.db.models import Model, QuerySet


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
    values: Any = zip(*columns.values(), strict=True)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in values:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", values)


def select(rows: QuerySet[Any], columns: Mapping[str, Any]) -> pl.DataFrame:
    """`columns` maps fields to Polars types. Django converts nothing here, so keep to numbers and text."""
    with connection.cursor() as cursor:
        cursor.execute(*rows.values_list(*columns).query.sql_with_params())
        return pl.DataFrame(cursor.fetchall(), schema=dict(columns), orient="row")
