from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from arena.catalog.models import Arena
from arena.leaderboards import freshness, snapshots
from arena.leaderboards.models import Snapshot


@dataclass
class Reading:
    """One user's look at one snapshot."""

    request: HttpRequest
    arena: Arena
    snapshot: Snapshot
    # Whether it came by its permanent link. If not, the page follows the votes.
    permanent: bool

    @cached_property
    def board(self) -> dict[str, Any]:
        return snapshots.board_for(self.snapshot, self.request.user)

    def part(self, name: str) -> Any:
        return snapshots.part_for(self.snapshot, name, self.request.user)

    @cached_property
    def home(self) -> str:
        if self.permanent:
            return reverse("snapshot", args=[self.arena.slug, self.snapshot.pk])
        return reverse("leaderboard", args=[self.arena.slug])

    @cached_property
    def ids(self) -> dict[str, int]:
        return {name: int(pk) for pk, name in self.snapshot.names.items()}

    @property
    def is_behind(self) -> bool:
        """Whether the votes have changed since the newest snapshot."""
        newest = self.arena.snapshots.values_list("inputs", flat=True).first()
        return bool(newest and newest["revision"] != freshness.revision_of(self.arena.pk))

    def link(self, model: str) -> str:
        return f"{self.home}contestants/{self.ids[model]}/"

    def plot(self, name: str) -> str:
        return reverse("plot", args=[self.arena.slug, self.snapshot.pk, name])
