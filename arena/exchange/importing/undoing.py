"""Taking an import back, and clearing away those that never finished."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from arena.battles import limits
from arena.battles.models import Import, Revision, Vote, Voter
from arena.catalog.models import Arena
from arena.exchange.models import Transcript

BATCH_ROWS = 10_000


@contextmanager
def short_transaction() -> Iterator[None]:
    """One of a long run. SQLite keeps no queue of writers, so a voter gets in only during a pause."""
    with transaction.atomic():
        yield
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(0.025)


@transaction.atomic
def undo(record: Import) -> None:
    """Hides the votes at once. `delete_hidden` then removes them."""
    limits.lock(record.arena_id)
    relying = (
        record.arena.imports.filter(visible=True, pk__gt=record.pk, repeated__gt=0).order_by("pk").last()
    )
    if relying:
        raise ValidationError(
            f"The later import of {relying} passed over votes that were already here. Undo that one first."
        )
    if Import.objects.filter(pk=record.pk, visible=True).update(visible=False):
        Revision.advance(record.arena_id)


def delete_hidden(imports: QuerySet[Import]) -> None:
    """Deletes those that were undone or abandoned, with the names and voters that only they brought."""
    imports.filter(lease_until__lt=timezone.now()).update(lease_until=None)
    for record in imports.filter(visible=False, lease_until=None):
        votes = Vote.objects.filter(source=record)
        while ids := list(votes.order_by("pk").values_list("pk", flat=True)[:BATCH_ROWS]):
            with short_transaction():
                batch = votes.filter(pk__range=(ids[0], ids[-1]))
                Transcript.objects.filter(vote__in=batch).delete()
                delete_unloaded(batch)
        delete_idle_voters(record.arena)
        unused = record.contestants.filter(endpoint=None, answers=None, task_results=None, likelihoods=None)
        unused = unused.exclude(imports__in=record.arena.imports.exclude(pk=record.pk))
        if candidates := set(unused.values_list("pk", flat=True)):
            for side in ("model_a", "model_b"):
                voted = record.arena.votes.filter(**{f"{side}__in": candidates})
                candidates -= set(voted.values_list(side, flat=True).distinct())
        with transaction.atomic():
            limits.lock(record.arena_id)
            record.arena.contestants.filter(pk__in=unused.filter(pk__in=candidates)).delete()
            Import.objects.filter(pk=record.pk).delete()


def delete_idle_voters(arena: Arena) -> None:
    idle = arena.voters.filter(~Exists(Vote.objects.filter(voter=OuterRef("pk"))), kind=Voter.Kind.IMPORTED)
    while ids := list(idle.values_list("pk", flat=True)[:BATCH_ROWS]):
        with short_transaction():
            limits.lock(arena.pk)
            # A running import makes its voters before their votes.
            if arena.imports.exclude(lease_until=None).exists():
                return
            delete_unloaded(idle.filter(pk__in=ids))


def delete_unloaded(rows: QuerySet[Vote] | QuerySet[Voter]) -> None:
    """Django's own delete would load every row, to look for others that refer to it."""
    query, parameters = rows.values("pk").query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {rows.model._meta.db_table} WHERE id IN ({query})", parameters)
