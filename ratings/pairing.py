"""Which pair should meet next: the one whose vote would teach most about what is still in doubt."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from ratings.design import Design
from ratings.errors import RatingsError
from ratings.pairs import Pairs
from ratings.reading import read
from ratings.scale import Floats, Integers, logistic
from ratings.solver import solve

GOALS = ("order", "best", "uniform")
UNIFORM_SHARE = 0.1  # so that every pair keeps a chance, and a mistaken rating is found out
MOST_MODELS = 2000
LOOK_AHEAD = 0.1  # the plan is for this many more votes, as a share of those so far
STEPS = 6
SHARPNESS = 2.0
DRAWS = 1000


def pair_probabilities(
    data: object = None,
    models: Iterable[str] | None = None,
    goal: str = "order",
) -> dict[tuple[str, str], float]:
    """The probability with which to draw each pair next. Each pair is listed once; draw its sides at random.

    `data` holds the votes so far, in any form that `read` takes, or is None before the first.
    `models` are those that can meet, by default all in `data`. They may be new, and votes on others still inform.
    `goal` is "order" for the whole ranking, "best" for first place, or "uniform".
    """
    if goal not in GOALS:
        raise RatingsError(f'`goal` must be "order", "best" or "uniform", not {goal!r}.')
    votes = None if data is None else read(data)
    known = votes.models if votes else []
    if isinstance(models, str):
        raise RatingsError(f"`models` must be a list of names, not the one name {models!r}.")
    names = list(dict.fromkeys(known if models is None else models))
    if len(names) < 2:
        raise RatingsError("A pair takes two models. Name them in `models`.")
    codes = {name: code for code, name in enumerate(dict.fromkeys([*known, *names]))}
    if len(codes) > MOST_MODELS:
        raise RatingsError(f"Pairs can be chosen among {MOST_MODELS:,} models at most, not {len(codes):,}.")
    nobody = np.zeros(0, int)
    met = votes.pairs if votes else Pairs(0, nobody, nobody, np.zeros((0, 4)))
    playing = np.array([codes[name] for name in names])
    shares = plan_pairs(Pairs(len(codes), met.a, met.b, met.counts), playing, goal)
    return dict(zip(combinations(names, 2), shares.tolist(), strict=True))


def plan_pairs(met: Pairs, playing: Integers, goal: str) -> Floats:
    """Shares of the next votes, for the pairs of `playing` in the order of `combinations`."""
    a, b = np.triu_indices(len(playing), 1)
    uniform = np.full(len(a), 1 / len(a))
    if goal == "uniform" or not len(met.a):
        return uniform
    solution = solve(Design.plain(met), None)
    strength = solution.strength[playing]
    covariance = solution.dispersion * solution.information.solve(np.eye(met.models))[playing][:, playing]
    doubt = _laplacian(_DOUBT[goal](strength, covariance))
    chance = logistic(strength[:, None] - strength)
    worth = chance * (1 - chance) / solution.dispersion
    known = np.linalg.inv(covariance)
    ahead = max(len(playing), LOOK_AHEAD * met.by_model(met.votes)[playing].sum() / 2)
    shares = np.ones_like(worth)
    for _ in range(STEPS):
        np.fill_diagonal(shares, 0)
        shares *= 2 / shares.sum()
        later = np.linalg.inv(known + _laplacian(ahead * shares * worth))
        gain = worth * _of_gaps(later @ doubt @ later)
        shares *= (gain / gain.max()) ** SHARPNESS
    planned: Floats = shares[a, b] / shares[a, b].sum()
    return (1 - UNIFORM_SHARE) * planned + UNIFORM_SHARE * uniform


def _laplacian(weights: Floats) -> Floats:
    return np.diag(weights.sum(axis=1)) - weights


def _of_gaps(covariance: Floats) -> Floats:
    own = covariance.diagonal()
    return np.maximum(own[:, None] + own - 2 * covariance, 1e-300)


def _order_doubt(strength: Floats, covariance: Floats) -> Floats:
    variance = _of_gaps(covariance)
    np.fill_diagonal(variance, np.inf)
    squared = (strength[:, None] - strength) ** 2 / variance
    return np.exp((squared.min() - squared) / 2) / np.sqrt(variance)


def _best_doubt(strength: Floats, covariance: Floats) -> Floats:
    doubt = _order_doubt(strength, covariance)
    leader = np.arange(len(strength)) == strength.argmax()
    return doubt * (leader[:, None] | leader) + 1e-9 * doubt


_DOUBT = {"order": _order_doubt, "best": _best_doubt}
