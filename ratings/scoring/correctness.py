"""Functional correctness, from the results of a test harness."""

from math import comb


def pass_at_k(samples: int, passed: int, k: int) -> float | None:
    """The chance that at least one of k tries passes, by the unbiased estimator of Chen et al. (2021).

    None where there are fewer than k samples.
    """
    return 1 - comb(samples - passed, k) / comb(samples, k) if samples >= k else None
