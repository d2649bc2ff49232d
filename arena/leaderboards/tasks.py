"""When the worker refits."""

import threading
import time
from collections import defaultdict
from typing import Any

from arena import queues
from arena.catalog.models import Arena
from arena.leaderboards import freshness, snapshots

# A refit waits for a pause in the votes, but not for long.
PAUSE_SECONDS = 0.25
MOST_PAUSES = 5

refitting: dict[int, threading.Lock] = defaultdict(threading.Lock)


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


def wait_for_a_pause(arena_id: int) -> None:
    for _ in range(MOST_PAUSES):
        before = freshness.revision_of(arena_id)
        time.sleep(PAUSE_SECONDS)
        if freshness.revision_of(arena_id) == before:
            return


@queues.sweep
def refit_stale_arenas() -> None:
    for arena in Arena.objects.all():
        if not refitting[arena.pk].locked():
            # A crash leaves it behind.
            queues.quick.delete(f"refit:{arena.pk}")
            if freshness.is_stale(arena):
                request_refit(arena.pk)
