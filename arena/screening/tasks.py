"""When the worker screens."""

from datetime import timedelta

from django.utils import timezone

from arena import queues
from arena.battles.models import Revision
from arena.leaderboards.freshness import revision_of
from arena.screening.models import Screening

# After this long, a screening counts as lost in a crash.
LEASE = timedelta(minutes=15)
REST = 20  # times as long as the last screening took


def request_screening(arena_id: int) -> None:
    Screening.objects.get_or_create(arena_id=arena_id)
    now = timezone.now()
    due = Screening.objects.filter(arena=arena_id, next_after__lte=now).exclude(
        revision=revision_of(arena_id)
    )
    if due.exists() and due.update(next_after=now + LEASE):
        screen_arena(arena_id)


@queues.task(queues.slow)
def screen_arena(arena_id: int) -> None:
    # Here, since the site starts sooner and stays smaller without Polars and NumPy.
    from arena.screening.screening import screen

    own = Screening.objects.filter(arena=arena_id)
    if screening := own.only("arena").first():
        started, revision = timezone.now(), revision_of(arena_id)
        tallies = screen(screening.arena)
        now = timezone.now()
        own.update(revision=revision, finished=now, next_after=now + REST * (now - started), **tallies)


@queues.sweep
def screen_changed_arenas() -> None:
    for arena_id in Revision.objects.values_list("arena", flat=True):
        request_screening(arena_id)
