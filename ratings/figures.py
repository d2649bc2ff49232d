"""Rates and percentiles that know how many cases they rest on. With no cases, a figure is None."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from ratings.scale import CONFIDENCE

Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


@dataclass(frozen=True)
class Figure:
    value: float
    cases: int
    low: float | None = None
    high: float | None = None


def rate(hits: int, cases: int) -> Figure | None:
    """With Wilson's (1927) interval, which stays wide where there are few cases and no hits."""
    if not cases:
        return None
    middle = (hits + Z**2 / 2) / (cases + Z**2)
    reach = Z * (hits * (cases - hits) / cases + Z**2 / 4) ** 0.5 / (cases + Z**2)
    return Figure(
        hits / cases, cases, middle - reach if hits else 0.0, middle + reach if hits < cases else 1.0
    )


def percentile(values: ArrayLike, percent: float) -> Figure | None:
    """The smallest of the values that at least this share of them do not exceed. NaN is left out."""
    known = np.asarray(values, float)
    known = known[~np.isnan(known)]
    if not len(known):
        return None
    return Figure(float(np.percentile(known, percent, method="inverted_cdf")), len(known))
