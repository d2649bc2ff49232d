"""Head to head: a table of some rows and columns, and on a large board a map of all of it."""

from collections import defaultdict
from itertools import groupby
from typing import Any, NamedTuple

from arena.leaderboards.pages.reading import Reading

# Up to WHOLE models make one table. More are cut into blocks, and the map shows the first MAPPED.
WHOLE, BLOCK, MAPPED = 20, 15, 300
SHADES = 9


class Record(NamedTuple):
    wins: int
    losses: int
    ties: int
    both_bad: int
    predicted: float

    @property
    def votes(self) -> int:
        return self.wins + self.losses + self.ties + self.both_bad

    @property
    def score(self) -> float:
        return (self.wins + (self.ties + self.both_bad) / 2) / self.votes

    def reversed(self) -> "Record":
        return self._replace(wins=self.losses, losses=self.wins, predicted=1 - self.predicted)


def shade(score: float | None) -> int | None:
    """From 0 for a sure loss. Each step is ten points of percentage, and the middle one is even."""
    return None if score is None else min(max(round((score - 0.5) * 10) + SHADES // 2, 0), SHADES - 1)


def context(reading: Reading) -> dict[str, Any]:
    if (stored := reading.part("records")) is None:
        return {}
    query, models = reading.request.GET, reading.board["models"][:MAPPED]
    is_predicted = query.get("show") == "predicted"
    votes, scores = tables(stored, len(models), is_predicted)
    # Only a very large board lacks these, and then predicts just the pairs that met.
    if is_predicted and (chances := reading.board["win_probabilities"]):
        scores = [[*line[:row], None, *line[row + 1 :]] for row, line in enumerate(chances)]

    size = len(models) if len(models) <= WHOLE else BLOCK
    blocks = {
        str(start + 1): range(start, min(start + size, len(models))) for start in range(0, len(models), size)
    }
    rows, columns = (blocks.get(query.get(name, ""), blocks["1"]) for name in ("rows", "columns"))

    def cell(row: int, column: int) -> dict[str, Any]:
        score = scores[row][column]
        return {"score": score, "shade": shade(score), "votes": votes[row][column], "own": row == column}

    def heading(place: int) -> dict[str, Any]:
        return {
            "place": place + 1,
            "model": models[place]["model"],
            "link": reading.link(models[place]["model"]),
        }

    page = {
        "is_predicted": is_predicted,
        "columns": [heading(column) for column in columns],
        "rows": [heading(row) | {"cells": [cell(row, column) for column in columns]} for row in rows],
        "shades": range(SHADES),
    }
    if len(blocks) > 1:
        page["map"] = {
            "size": len(models),
            "paths": paths([list(map(shade, line)) for line in scores]),
            "blocks": [
                {"first": x.start + 1, "last": x.stop, "start": x.start, "size": len(x)}
                for x in blocks.values()
            ],
            "row": rows.start,
            "column": columns.start,
        }
    return page


def tables(
    stored: list[list[Any]], size: int, is_predicted: bool
) -> tuple[list[list[int]], list[list[float | None]]]:
    votes = [[0] * size for _ in range(size)]
    scores: list[list[float | None]] = [[None] * size for _ in range(size)]
    for one, other, *counts in stored:
        if one < size and other < size:
            record = Record(*counts)
            score = record.predicted if is_predicted else record.score
            votes[one][other] = votes[other][one] = record.votes
            scores[one][other], scores[other][one] = score, 1 - score
    return votes, scores


def paths(shades: list[list[int | None]]) -> dict[int, str]:
    """One SVG path for each shade, with a stroke for each run of cells, which keeps the page light."""
    strokes = defaultdict(list)
    for row, line in enumerate(shades):
        column = 0
        for level, run in groupby(line):
            length = len(list(run))
            if level is not None:
                strokes[level].append(f"M{column} {row}.5h{length}")
            column += length
    return {level: "".join(parts) for level, parts in strokes.items()}
