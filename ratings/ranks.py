"""Ranks within one group, and what the joint bootstrap rounds say of them."""

import numpy as np

from ratings.scale import CONFIDENCE, Floats, Integers

MOST_PAIRWISE = 600  # above this many models, no matrix of all pairs is made


def ranks(strength: Floats) -> Integers:
    """From 1 for the strongest. Equal strengths share a rank."""
    rounded = strength.round(9)
    return _above(rounded, rounded) + 1


def rank_ranges(strength: Floats, deviations: Floats) -> tuple[Integers, Integers]:
    """The best and worst rank of each model, such that all ranges hold at once (Mogstad et al., 2024).

    One model is surely above another if their gap is more standard errors than the worst error of any gap in
    95% of rounds.
    """
    models, rounds = deviations.shape
    if models > MOST_PAIRWISE:
        # Bounding all ratings at once bounds their gaps too, a little less tightly. Gaps know no anchor.
        deviations = deviations - deviations.mean(axis=0)
        error = np.sqrt(np.square(deviations).mean(axis=1))
        reach = error * np.quantile(np.abs(deviations / error[:, None]).max(axis=0), CONFIDENCE)
        low, high = strength - reach, strength + reach
        return 1 + _above(low, high), models - _above(-high, -low)
    covariance = deviations @ deviations.T / rounds
    own = covariance.diagonal()
    errors = np.sqrt(np.maximum(own[:, None] + own - 2 * covariance, 1e-18))
    worst = np.zeros(rounds)
    for model in range(1, models):
        gaps = deviations[:model] - deviations[model]
        gaps *= 1 / errors[model, :model, None]
        np.maximum(worst, np.abs(gaps, out=gaps).max(axis=0), out=worst)
    beats = strength[:, None] - strength > np.quantile(worst, CONFIDENCE) * errors
    return 1 + beats.sum(axis=0), models - beats.sum(axis=1)


def chance_of_best(strength: Floats, deviations: Floats) -> Floats:
    winners = (strength[:, None] + deviations).argmax(axis=0)
    return np.bincount(winners, minlength=len(strength)) / len(winners)


def _above(values: Floats, bars: Floats) -> Integers:
    """How many of the values exceed each bar."""
    return len(values) - np.searchsorted(np.sort(values), bars, side="right")
