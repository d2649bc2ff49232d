"""Queries that are compiled once. Django takes longer to build a query than the database to run it."""

from collections.abc import Callable
from copy import copy
from functools import cache, wraps
from typing import Any, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Aggregate, Expression, Field, QuerySet, Value
from django.db.models.sql import UpdateQuery

Row = TypeVar("Row")


class Slot(Expression):
    """Stands for an argument, in the query and then among its parameters."""

    output_field: "Field[Any, Any]" = Field()

    def __init__(self, place: int) -> None:
        super().__init__()
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", (self,)


class Change(NamedTuple):
    rows: QuerySet[Any]
    values: dict[str, Any]


def select(build: Callable[..., QuerySet[Any, Row]]) -> Callable[..., list[Row]]:
    """`build` runs once, so whatever varies, such as the time, must be one of its arguments."""

    @cache
    def compiled(arguments: int) -> tuple[QuerySet[Any, Row], Any, tuple[str, Any]]:
        rows = build(*map(Slot, range(arguments)))
        compiler: Any = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        statement = compiler.as_sql()
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        compiler.get_converters = lambda _: converters
        return rows, compiler, statement

    @wraps(build)
    def run(*arguments: Any) -> list[Row]:
        template, compiler, statement = compiled(len(arguments))
        # Copies, since each thread has a connection of its own.
        rows: Any = template.all()
        compiler = copy(compiler)
        compiler.connection = connections[DEFAULT_DB_ALIAS]
        compiler.as_sql = lambda: filled(statement, arguments)
        rows.query.get_compiler = lambda *_, **__: compiler
        return list(rows)

    return run


def update(build: Callable[..., Change]) -> Callable[..., int]:
    """Like `select`. The result is the number of rows that matched."""

    @cache
    def compiled(arguments: int) -> Any:
        rows, values = build(*map(Slot, range(arguments)))
        query: Any = rows.query.chain(UpdateQuery)
        query.add_update_values(values)
        return query.get_compiler(DEFAULT_DB_ALIAS).as_sql()

    @wraps(build)
    def run(*arguments: Any) -> int:
        with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
            cursor.execute(*filled(compiled(len(arguments)), arguments))
            return int(cursor.rowcount)

    return run


def totals(rows: QuerySet[Any], *aggregates: Aggregate) -> QuerySet[Any, Any]:
    """One row, as `aggregate` would give it, but not yet fetched."""
    one_group: QuerySet[Any, Any] = rows.order_by().values(all=Value(1)).annotate(*aggregates)
    return one_group.values_list(*(each.default_alias for each in aggregates))


def filled(statement: tuple[str, Any], arguments: tuple[Any, ...]) -> tuple[str, list[Any]]:
    sql, parameters = statement
    return sql, [adapted(arguments[each.place]) if isinstance(each, Slot) else each for each in parameters]


def adapted(value: Any) -> Any:
    if isinstance(value, str | int | float):
        return value
    return Value(value).output_field.get_db_prep_value(value, connections[DEFAULT_DB_ALIAS])
