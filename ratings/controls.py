"""Controls: what to hold equal between the two sides, as further terms of the model."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ratings.design import Design
from ratings.errors import RatingsError
from ratings.scale import Floats
from ratings.votes import SCORES, Votes

STYLE = ("length", "headers", "lists", "bold")
SIDE = "side"
NO_CONTROLS = ("voter", "prompt", "count")


def control_names(votes: Votes, wanted: str | Sequence[str] | None) -> tuple[str, ...]:
    """Check the names, and spell out "style"."""
    numeric = [name for name, kind in votes.frame.schema.items() if kind.is_numeric() or kind == pl.Boolean]
    known = [SIDE, *(name for name in numeric if name not in NO_CONTROLS)]
    names: list[str] = []
    for name in [wanted] if isinstance(wanted, str) else wanted or ():
        style = [part for part in STYLE if part in known] if name == "style" else []
        if not style and name not in known:
            raise RatingsError(
                f"Cannot control for {name!r}: the votes have no such numeric column. "
                f"They offer: {', '.join(known)}."
            )
        names += style or [name]
    return tuple(dict.fromkeys(names))


def control_values(votes: Votes, name: str) -> Floats:
    """A minus B for each row. Where it is unknown, the sides count as equal."""
    if name == SIDE:
        return np.ones(votes.frame.height)
    values = votes.frame[name].cast(pl.Float64).to_numpy()
    if np.isfinite(values).all():
        return values
    if np.isinf(values).any():
        raise RatingsError(f"The control {name!r} is infinite in row {np.isinf(values).argmax() + 1}.")
    return np.nan_to_num(values)


def controlled_design(votes: Votes, names: Sequence[str]) -> tuple[Design, Floats]:
    """The design, and what each feature was divided by.

    Features are scaled but not centred: zero must go on meaning "no difference", whichever side is A.
    """
    pairs = votes.sided_pairs
    if tuple(names) == (SIDE,):
        return Design.plain(pairs, np.ones((1, len(pairs.a)))), np.ones(1)
    key = votes.codes("model_a").astype(np.min_scalar_type(pairs.models**2))
    key *= pairs.models
    key += votes.codes("model_b")
    order = np.argsort(key, kind="stable")
    sizes = pairs.votes.astype(int) if votes.count is None else np.unique(key, return_counts=True)[1]
    count = np.ones(len(order)) if votes.count is None else votes.count[order]
    features, scales = np.empty((len(names), len(order))), np.empty(len(names))
    for index, name in enumerate(names):
        values = control_values(votes, name)[order]
        scales[index] = np.sqrt(np.einsum("i,i,i", count, values, values) / len(votes)) or 1.0
        np.divide(values, scales[index], out=features[index])
    return Design(pairs, sizes, features, SCORES[votes.codes("winner")[order]] * count, count), scales
