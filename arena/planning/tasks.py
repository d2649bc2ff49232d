import threading

from arena import queues
from arena.catalog.models import Arena
from arena.locks import lock
from arena.planning import pair_plans

# One at a time, which leaves the queue's other threads to refits. The sweep makes up for any that is dropped.
planning = threading.Lock()


@queues.task(queues.quick)
def replan_pairs(arena_id: int) -> None:
    if planning.acquire(timeout=0.25):
        try:
            with lock(f"plan-{arena_id}") as is_ours:
                if is_ours and (arena := Arena.objects.filter(pk=arena_id).first()):
                    pair_plans.replan(arena)
        finally:
            planning.release()


@queues.sweep
def replan_stale_pairs() -> None:
    for arena in Arena.objects.order_by("?"):
        if pair_plans.due(arena):
            replan_pairs(arena.pk)
