"""What it would take to settle first place."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ratings.board import Board
from ratings.ranks import rank_ranges
from ratings.results import counted, listed
from ratings.scale import Floats

MOST_GROWTH = 100  # a race that needs more times the votes than this is called a dead heat
# Votes alone are no advice if they take this many times as many as they would with new voters and prompts.
MOST_WASTE = 2
DEAD_HEAT_POINTS = 50  # a lead of this size wins 57% of votes
FEWEST_VOTES = 10
ROUNDS, HALVINGS = 300, 7


@dataclass(frozen=True)
class Outlook:
    """`more` holds "votes", and "voters" or "prompts" where votes alone will not do."""

    settled: bool
    sentence: str
    more: dict[str, int] = field(default_factory=dict)


TOO_EARLY = Outlook(False, "It is too early to say how many more votes would settle it.")


def outlook(board: Board) -> Outlook:
    """Settled means that no other model's rank range, in the largest group, includes first place."""
    group = [standing for standing in board.models if standing.group == 1]
    if sum(standing.rank_low == 1 for standing in group) == 1:
        return Outlook(True, "")
    if board.votes < FEWEST_VOTES or not board.rounds:
        return TOO_EARLY
    rating = np.array([standing.rating for standing in group])
    growth = _growth(rating, board.draws[:ROUNDS, : len(group)].T - rating[:, None])
    if growth is None:
        # A gap near zero means a dead heat only if it is well known.
        if 2 * np.std(board.draws[:, 0] - board.draws[:, 1]) > DEAD_HEAT_POINTS:
            return TOO_EARLY
        return Outlook(
            False,
            f"The top two are so close that {MOST_GROWTH} times as many votes might not part them, "
            "so choose between them on other grounds, such as cost.",
        )

    more = more_needed(growth, board.uncertainty, partial(size_of, board))
    fresh = list(more)[1:]
    votes = counted(more["votes"], "more vote")
    if not fresh:
        return Outlook(False, f"If the gaps hold, about {votes} would settle it.", more)
    others = listed([counted(more[kind], f"new {kind[:-1]}") for kind in fresh])
    return Outlook(
        False,
        f"More votes with the same {listed(fresh)} will hardly settle it. "
        f"If the gaps hold, it takes about {others}, and {votes}.",
        more,
    )


def size_of(board: Board, kind: str) -> int:
    """How many "votes", "voters" or "prompts" it rests on."""
    return board.votes if kind == "votes" else board.fit.votes.frame[kind[:-1]].drop_nulls().n_unique()


def more_needed(
    growth: float, uncertainty: Mapping[str, float], size: Callable[[str], int]
) -> dict[str, int]:
    """The further votes, then voters or prompts, that divide the variance by `growth`."""
    # More votes from the same voters on the same prompts shrink only the votes' own share of the variance.
    lasting = {kind: share for kind, share in uncertainty.items() if kind != "votes"}
    fresh = []
    while (needed := _with_lasting(growth, sum(lasting.values()))) > MOST_WASTE * growth:
        fresh.append(max(lasting, key=lambda kind: lasting[kind]))
        del lasting[fresh[-1]]
    return {kind: roughly(size(kind) * (needed - 1)) for kind in ("votes", *fresh)}


def _growth(rating: Floats, moves: Floats) -> float | None:
    """By what factor the variance has to fall."""

    def settles(log_factor: float) -> bool:
        best_ranks, _ = rank_ranges(rating, moves / math.exp(log_factor / 2))
        return int(np.count_nonzero(best_ranks == 1)) == 1

    low, high = 0.0, math.log(MOST_GROWTH)
    if not settles(high):
        return None
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if settles(middle) else (middle, high)
    return math.exp(high)


def _with_lasting(growth: float, lasting: float) -> float:
    """How far the rest of the variance has to fall when this share of it stays."""
    room = 1 / growth - lasting
    return (1 - lasting) / room if room > 0 else math.inf


def roughly(number: float) -> int:
    return max(1, math.ceil(float(f"{number:.2g}")))
