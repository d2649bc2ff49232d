"""The data of a logistic model: log odds = strength of a − strength of b + features · coefficients."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ratings.pairs import Pairs
from ratings.scale import Floats, Integers, logistic

# A few ties must not pass for certainty, so tie rates lean on the information of ten more even votes.
STEADYING = 2.5
LEAST_DISPERSION = 0.1


@dataclass(frozen=True, eq=False)
class Curvature:
    """The blocks of the information matrix, which is sparse among the models."""

    by_pair: Floats  # (pairs,)
    cross: Floats  # (features, pairs)
    corner: Floats  # (features, features)


@dataclass(frozen=True, eq=False)
class Design:
    """Cells of votes that share a pair and feature values, sorted by pair.

    Without features a pair is one cell, so the number of votes does not matter to the fit.
    Parameters are the models' strengths followed by the features' coefficients.
    """

    pairs: Pairs
    sizes: Integers  # (pairs,) cells in each pair
    features: Floats  # (features, cells)
    score: Floats  # (cells,) wins of a
    votes: Floats  # (cells,)

    @classmethod
    def plain(cls, pairs: Pairs, features: Floats | None = None) -> "Design":
        features = np.empty((0, len(pairs.a))) if features is None else features
        return cls(pairs, np.ones(len(pairs.a), int), features, pairs.score, pairs.votes)

    @cached_property
    def _starts(self) -> Integers:
        return np.cumsum(self.sizes) - self.sizes

    def _by_pair(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._starts, axis=-1)

    def derivatives(self, parameters: Floats) -> tuple[Floats, Curvature]:
        """The gradient of the log-likelihood, and its curvature."""
        pairs = self.pairs
        gap = parameters[pairs.a] - parameters[pairs.b]
        chance = logistic(np.repeat(gap, self.sizes) + parameters[pairs.models :] @ self.features)
        expected = self.votes * chance
        surprise, weight = self.score - expected, expected * (1 - chance)
        weighted = self.features * weight
        by_pair = self._by_pair(surprise)
        gradient = np.concatenate([pairs.by_model(by_pair, -by_pair), self.features @ surprise])
        return gradient, Curvature(self._by_pair(weight), self._by_pair(weighted), weighted @ self.features.T)

    def dispersion(self, curvature: Curvature) -> float:
        """A vote's variance as a share of a coin toss's: ties lie nearer the average than wins and losses."""
        return max(LEAST_DISPERSION, 1 - self.pairs.ties.sum() / 4 / (curvature.by_pair.sum() + STEADYING))

    def noise(self, curvature: Curvature) -> Curvature:
        """The covariance of the gradient from one sample of independent votes to the next."""
        pooled, weight = self.dispersion(curvature), curvature.by_pair
        if len(self.features):
            return Curvature(pooled * weight, pooled * curvature.cross, pooled * curvature.corner)
        own = (weight - self.pairs.ties / 4 + STEADYING * pooled) / (weight + STEADYING)
        return Curvature(np.maximum(own, LEAST_DISPERSION) * weight, curvature.cross, curvature.corner)
