"""The table of ratings, with every interval on one axis."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from typing import Any

from arena.leaderboards import snapshots
from arena.leaderboards.pages.reading import Reading

MOST_TICKS = 6
STYLE_NAMES = {"length": "Longer", "headers": "More headers", "lists": "More lists", "bold": "More bold text"}


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @classmethod
    def around(cls, models: list[dict[str, Any]]) -> "Axis":
        low, high = min(x["low"] for x in models), max(x["high"] for x in models)
        margin = max(high - low, 10) / 50
        return cls(low - margin, high + margin)

    def at(self, rating: float) -> str:
        return f"{100 * (rating - self.low) / (self.high - self.low):.2f}%"

    @property
    def ticks(self) -> list[tuple[str, str]]:
        span = self.high - self.low
        power = 10 ** math.floor(math.log10(span / MOST_TICKS))
        step = next(power * size for size in (1, 2, 5, 10) if span / (power * size) <= MOST_TICKS)
        # A label at the very edge would be cut off.
        first, last = math.ceil((self.low + span / 100) / step), math.floor((self.high - span / 100) / step)
        return [(f"{n * step:g}", self.at(n * step)) for n in range(first, last + 1)]


def context(reading: Reading) -> dict[str, Any]:
    # The main board comes first, so for a moment the other views are those of the snapshot before.
    detailed = reading
    if not reading.snapshot.complete and not reading.permanent:
        earlier = snapshots.shown_to(reading.arena, reading.request.user).filter(complete=True).first()
        detailed = replace(reading, snapshot=earlier or reading.snapshot)
    overview = detailed.part("overview") or {"views": []}
    key = reading.request.GET.get("view", "")
    chosen = next((view for view in overview["views"] if view["key"] == key), None)
    view = detailed.part(f"view:{key}") if chosen else reading.board
    return {
        "overview": overview,
        "chosen": chosen,
        "is_missing": key and not chosen,
        "methods": [view for view in overview["views"] if view["kind"] == "Method"],
        "slices": [view for view in overview["views"] if view["kind"] != "Method"],
        "view": view,
        "controls": [x | {"title": STYLE_NAMES[x["name"]]} for x in view.get("controls", ())],
        **table(view, (detailed if chosen else reading).link),
    }


def table(view: dict[str, Any], link: Callable[[str], str] = lambda _: "") -> dict[str, Any]:
    if not view["models"]:
        return {}
    axis = Axis.around(view["models"])
    moves = {move["model"]: move for move in view["movers"]["moves"]} if "movers" in view else {}
    rows = []
    for model in view["models"]:
        move = moves.get(model["model"])
        drawn = {f"{key}_at": axis.at(model[key]) for key in ("low", "rating", "high")}
        extra = {"move": move, "raw_at": move and axis.at(min(max(move["raw_rating"], axis.low), axis.high))}
        rows.append(
            model | drawn | extra | {"link": link(model["model"]), "reach": model["high"] - model["rating"]}
        )
    return {"groups": [list(group) for _, group in groupby(rows, itemgetter("group"))], "ticks": axis.ticks}
