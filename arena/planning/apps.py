from typing import Any

from django.apps import AppConfig
from django.db import transaction
from django.db.models.signals import post_save


class PlanningConfig(AppConfig):
    name = "arena.planning"

    def ready(self) -> None:
        post_save.connect(snapshot_saved, sender="leaderboards.Snapshot")


def snapshot_saved(instance: Any, created: bool, **_: Any) -> None:
    from arena.planning.tasks import replan_pairs

    # After a refit and not after a vote, so that a voter never waits for it.
    if created:
        transaction.on_commit(lambda: replan_pairs(instance.arena_id), robust=True)
