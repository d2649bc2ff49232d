"""How much of Elo's answer comes from the order of the votes."""

from dataclasses import dataclass

import numpy as np

from ratings.diagnostics.finding import Finding
from ratings.methods.elo import Elo
from ratings.methods.fit import Options
from ratings.scale import POINTS
from ratings.votes import Votes


@dataclass(frozen=True)
class EloOrder(Finding):
    orders: int
    typical_move: float  # points, the mean distance from the rating in the real order
    largest_move: float
    other_leader: float  # the share of orders in which another model leads


def elo_order(votes: Votes, random: np.random.Generator) -> EloOrder:
    elo = Elo(votes, Options())
    orders = int(np.clip(10_000_000 // len(votes), 10, 100))
    shuffled = elo.reordered(random, orders)
    moves = POINTS * np.abs(shuffled - elo.strength)
    largest = votes.pairs.members[0]
    leader = largest[elo.strength[largest].argmax()]
    other = float(np.mean(shuffled[:, largest].max(axis=1) > shuffled[:, leader] + 1e-9))
    summary = (
        f"Reordering the votes moves Elo ratings by {moves.mean():.0f} points on average and "
        f"{moves.max():.0f} at most, and changes its leader in {other:.0%} of {orders} orders. "
        "Bradley–Terry does not depend on the order."
    )
    return EloOrder(
        "Order of the votes", False, summary, orders, float(moves.mean()), float(moves.max()), other
    )
