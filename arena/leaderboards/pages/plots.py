"""Curves, drawn by `ratings.plots` when a browser asks for them."""

from typing import TYPE_CHECKING

from arena.leaderboards.measures import MEASURES
from arena.leaderboards.pages.reading import Reading

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# In inches. A phone gets its own drawing, since a scaled one would have unreadable labels.
SIZES = {"wide": (6.4, 3.8), "narrow": (3.5, 3.2)}


def svg(reading: Reading, name: str) -> str | None:
    from ratings import plots

    if (figure := draw(reading, name)) is None:
        return None
    figure.set_size_inches(SIZES["narrow" if "narrow" in reading.request.GET else "wide"])
    return plots.svg(figure)


def draw(reading: Reading, name: str) -> "Figure | None":
    from ratings import plots

    kind, _, subject = name.partition("-")
    if name == "calibration" and "methods" in (evaluation := reading.part("prediction") or {}):
        return plots.calibration(evaluation)
    if kind == "history" and (
        moments := (reading.part("history") or {}).get(reading.snapshot.names.get(subject))
    ):
        return plots.history(moments, label="Votes in the arena")
    if kind == "frontier" and subject in MEASURES and (figures := reading.part("guardrails")):
        points = [
            model | {"x": figures[model["model"]][subject]["value"] * MEASURES[subject].scale}
            for model in reading.board["models"]
            if model["group"] == 1 and subject in figures.get(model["model"], ())
        ]
        return plots.frontier(points, "x", f"{MEASURES[subject].title} ({MEASURES[subject].unit})")
    return None
