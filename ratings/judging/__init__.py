"""AI judges: how far their verdicts agree with people's votes, and what they can add to them."""

from ratings.judging.card import Agreement, agreement
from ratings.judging.combining import Combination, combine
from ratings.judging.matching import jury

__all__ = ["Agreement", "Combination", "agreement", "combine", "jury"]
