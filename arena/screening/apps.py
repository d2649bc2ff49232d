from typing import Any

from django.apps import AppConfig
from django.db import transaction
from django.db.models.signals import post_save


class ScreeningConfig(AppConfig):
    name = "arena.screening"

    def ready(self) -> None:
        post_save.connect(snapshot_saved, sender="leaderboards.Snapshot")


def snapshot_saved(instance: Any, created: bool, **_: Any) -> None:
    from arena.screening.tasks import request_screening

    # After a refit and not after a vote, so that a voter never waits for it.
    if created:
        transaction.on_commit(lambda: request_screening(instance.arena_id), robust=True)
