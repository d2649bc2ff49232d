"""When the worker refits."""

import logging
import threading
import time
from collections import defaultdict
from typing import Any

from arena import queues
from arena.catalog.models import Arena
from arena.leaderboards import freshness, snapshots
from arena.leaderboards.models import Snapshot

# A refit waits for a pause in the votes, but not for long.
PAUSE_SECONDS = 0.4
MOST_PAUSES = 4

refitting: dict[int, threading.Lock] = defaultdict(threading.Lock)
completing: dict[int, threading.Lock] = defaultdict(threading.Lock)
completion_places = threading.BoundedSemaphore(2)
logger = logging.getLogger(__name__)


def request_refit(arena_id: int, **_: Any) -> None:
    """The flag stands from here until the refit ends, so that a burst of votes queues one task."""
    if queues.quick.put_if_empty(f"refit:{arena_id}", True):
        refit_if_stale(arena_id)


@queues.task(queues.quick)
def refit_if_stale(arena_id: int) -> None:
    if not refitting[arena_id].acquire(blocking=False):
        return
    try:
        wait_for_a_pause(arena_id)
        if (arena := Arena.objects.filter(pk=arena_id).first()) and freshness.is_stale(arena):
            snapshots.refit(arena)
    finally:
        refitting[arena_id].release()
        queues.quick.delete(f"refit:{arena_id}")
    # Votes that came meanwhile found the flag standing.
    if (arena := Arena.objects.filter(pk=arena_id).first()) and freshness.is_stale(arena):
        request_refit(arena_id)
    complete_snapshots()


def wait_for_a_pause(arena_id: int) -> None:
    for _ in range(MOST_PAUSES):
        before = freshness.revision_of(arena_id)
        time.sleep(PAUSE_SECONDS)
        if freshness.revision_of(arena_id) == before:
            return


@queues.task(queues.quick)
def complete_snapshots() -> None:
    """The slow queue may be busy for hours, so this takes at most two of the quick one's threads."""
    if not completion_places.acquire(blocking=False):
        return
    try:
        passed_over: set[int] = set()
        while (
            snapshot := freshness.incomplete().exclude(arena__in=passed_over).order_by("votes", "-id").first()
        ):
            if not try_to_complete(snapshot):
                passed_over.add(snapshot.arena_id)
    finally:
        completion_places.release()


def try_to_complete(snapshot: Snapshot) -> bool:
    from arena.leaderboards.details import complete

    if not completing[snapshot.arena_id].acquire(blocking=False):
        return False
    try:
        complete(snapshot)
    except Exception:
        # One arena's fault must not hold up the others. The sweep tries again.
        logger.exception("Could not complete %s", snapshot)
        return False
    finally:
        completing[snapshot.arena_id].release()
    return True


@queues.sweep
def refit_stale_arenas() -> None:
    for arena in Arena.objects.all():
        if not refitting[arena.pk].locked():
            # A crash leaves it behind.
            queues.quick.delete(f"refit:{arena.pk}")
            if freshness.is_stale(arena):
                request_refit(arena.pk)
    if freshness.incomplete().exists():
        complete_snapshots()
