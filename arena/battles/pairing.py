"""Drawing the two sides of a battle."""

from collections.abc import Sequence
from random import SystemRandom
from typing import NamedTuple

from arena.catalog.models import Contestant

Pair = tuple[Contestant, Contestant]

# Unpredictable, or past battles would give away the next.
random = SystemRandom()


class Draw(NamedTuple):
    model_a: Contestant
    model_b: Contestant
    probability: float


def draw(pairs: Sequence[Pair]) -> Draw:
    """One of the pairs that can meet now, on random sides."""
    model_a, model_b = random.sample(random.choice(pairs), 2)
    return Draw(model_a, model_b, 1 / len(pairs))
