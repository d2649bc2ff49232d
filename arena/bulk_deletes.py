"""Deleting many rows while others go on writing."""

from typing import Any

from django.db import connection
from django.db.models import CASCADE, QuerySet

from arena.database import short_transaction

BATCH_ROWS = 10_000


def delete_in_batches(rows: QuerySet[Any]) -> None:
    """With the rows that belong to them."""
    model = rows.model
    while ids := list(rows.order_by().values_list("pk", flat=True)[:BATCH_ROWS]):
        with short_transaction():
            for relation in model._meta.related_objects:
                if relation.on_delete is CASCADE:
                    relation.related_model.objects.filter(**{f"{relation.field.name}__in": ids}).delete()
            delete_unloaded(model.objects.filter(pk__in=ids))


def delete_unloaded(rows: QuerySet[Any]) -> None:
    """Django's own delete would load every row, to look for others that refer to it."""
    query, parameters = rows.values("pk").query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {rows.model._meta.db_table} WHERE id IN ({query})", parameters)
