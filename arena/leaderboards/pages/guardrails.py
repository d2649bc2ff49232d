"""The tables of speed, cost, failures and flags."""

from typing import Any

from arena.leaderboards.measures import EXPLANATIONS, MEASURES
from arena.leaderboards.pages.reading import Reading

# A leader that is this many times as slow or costly as the runner-up is pointed out.
STEEP = 2
FEWEST_CALLS = 20

Figures = dict[str, dict[str, Any]]


def context(reading: Reading) -> dict[str, Any]:
    if (figures := reading.part("guardrails")) is None:
        return {}
    # A contestant whose every call failed has no rating, and belongs here all the more.
    rated = [model["model"] for model in reading.board["models"]]
    models = list(dict.fromkeys([*rated, *figures]))
    return {"tables": tables(reading, figures, models), "trade_off": trade_off(reading, figures)}


def tables(reading: Reading, figures: dict[str, Figures], models: list[str]) -> list[dict[str, Any]]:
    """A measure that is unknown for all of these gets a mention, not a column."""
    shown = []
    for title, explanation in EXPLANATIONS.items():
        keys = [key for key, measure in MEASURES.items() if measure.table == title]
        known = [key for key in keys if any(key in figures.get(model, ()) for model in models)]
        rows = []
        for model in models if known else ():
            own = figures.get(model, {})
            cases = max((own[key]["cases"] for key in known if key in own), default=None)
            cells = [cell(key, own.get(key)) for key in known]
            rows.append({"model": model, "link": reading.link(model), "cases": cases, "cells": cells})
        headings = [MEASURES[key].heading for key in known]
        unknown = [MEASURES[key].title for key in keys if key not in known]
        shown.append(
            {
                "title": title,
                "explanation": explanation,
                "headings": headings,
                "rows": rows,
                "unknown": unknown,
            }
        )
    return shown


def cell(key: str, figure: dict[str, Any] | None) -> dict[str, Any] | None:
    if figure is None:
        return None
    show = MEASURES[key].show
    interval = "" if figure["low"] is None else f"{show(figure['low'])} to {show(figure['high'])}"
    return {"value": figure["value"], "text": show(figure["value"]), "interval": interval}


def trade_off(reading: Reading, figures: dict[str, Figures]) -> str:
    top = [model["model"] for model in reading.board["models"] if model["group"] == 1][:2]
    if len(top) < 2:
        return ""
    prices = []
    for key in ("latency_p95", "cost"):
        first, second = (figures.get(model, {}).get(key) for model in top)
        if first and second and min(first["cases"], second["cases"]) >= FEWEST_CALLS:
            measure = MEASURES[key]
            if first["value"] > STEEP * second["value"]:
                its, theirs = measure.show(first["value"]), measure.show(second["value"])
                prices.append(f"its {measure.title} is {its} against {theirs}")
    return (
        f"{top[0]} leads at a price. Beside the runner-up, {top[1]}, {', and '.join(prices)}."
        if prices
        else ""
    )
