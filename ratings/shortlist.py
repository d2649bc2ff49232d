"""Part of the whole: some of the votes, or some of a board's models ranked among themselves."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from ratings.board import Board
from ratings.notes import verdict
from ratings.ranks import chance_of_best, rank_ranges, ranks
from ratings.scale import POINTS
from ratings.votes import Votes


def votes_in(rows: pl.DataFrame) -> Votes:
    """Some rows of a `Votes.frame`, without the models that do not occur in them."""
    names = sorted({*rows["model_a"].unique(), *rows["model_b"].unique()})
    return Votes(rows.with_columns(pl.col("model_a", "model_b").cast(pl.Enum(names))))


def without(board: Board, hidden: Collection[str]) -> Board | None:
    """The same ratings and intervals, with no row, rank or sentence for `hidden`. None if none is left."""
    kept = [index for index, standing in enumerate(board.models) if standing.model not in hidden]
    if len(kept) in (0, len(board.models)):
        return board if kept else None
    standings = []
    groups = dict.fromkeys(board.models[index].group for index in kept)
    for number, group in enumerate(groups, 1):
        members = [index for index in kept if board.models[index].group == group]
        rating = np.array([board.models[index].rating for index in members])
        figures = {"rank": ranks(rating / POINTS).tolist()}
        if board.rounds:
            moves = board.draws[:, members].T - rating[:, None]
            figures["rank_low"], figures["rank_high"] = (ends.tolist() for ends in rank_ranges(rating, moves))
            figures["probability_best"] = chance_of_best(rating, moves).tolist()
        standings += [
            replace(board.models[index], group=number, **{key: values[at] for key, values in figures.items()})
            for at, index in enumerate(members)
        ]
    return replace(
        board,
        models=tuple(standings),
        groups=len(groups),
        verdict=verdict(standings),
        notes=tuple(note for note in board.notes if not any(name in note for name in hidden)),
        draws=board.draws[:, kept],
    )
