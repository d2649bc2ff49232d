"""Votes in the one shape that every method takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

OUTCOMES = ("model_a", "model_b", "tie", "both_bad")


@dataclass(frozen=True, eq=False)
class Votes:
    """Checked comparisons, in the order of their source.

    `frame` always has `model_a` and `model_b` (one Enum of the sorted names that occur) and `winner` (an Enum
    of OUTCOMES). Where the source had them, it also has `voter` and `prompt` (labels of any type, null where
    unknown), `time` (UTC), `category`, `language`, `turn`, `count` (how many votes the row stands for), and
    further columns, such as the numeric ones that `controls` can name.

    `left_out` counts, by reason, the rows that were well formed but no comparison.
    """

    frame: pl.DataFrame
    left_out: Mapping[str, int] = field(default_factory=dict)

    @property
    def models(self) -> list[str]:
        names = self.frame.schema["model_a"]
        assert isinstance(names, pl.Enum)
        return names.categories.to_list()

    def __len__(self) -> int:
        return int(self.frame["count"].sum()) if "count" in self.frame.columns else self.frame.height
