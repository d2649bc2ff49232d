"""Do 95% intervals hold the truth 95% of the time? Run as `python -m benchmarks.coverage`."""

import argparse
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import ratings
from ratings.results import Table
from ratings.scale import POINTS

WORLDS: dict[str, dict[str, Any]] = {
    "independent": {"models": 12, "votes": 3000},
    "heavy voters": {
        "models": 12,
        "votes": 3000,
        "voters": 40,
        "voter_spread": 0.6 * POINTS,
        "activity": 1.0,
    },
    "few prompts": {"models": 12, "votes": 3000, "prompts": 15, "prompt_spread": 0.6 * POINTS},
    "team": {
        "models": 5,
        "votes": 800,
        "voters": 8,
        "voter_spread": 0.3 * POINTS,
        "prompts": 30,
        "prompt_spread": 0.5 * POINTS,
    },
    "one voter": {"models": 5, "votes": 400, "voters": 1},
    "three voters": {"models": 5, "votes": 400, "voters": 3},
    "tiny": {"models": 8, "votes": 60},
}


def study(world: Mapping[str, Any], arenas: int, method: str = "bradley-terry") -> dict[str, float]:
    """Coverage, the same without the voter and prompt columns, and joint coverage of ranks."""
    rows = []
    for seed in range(arenas):
        simulation = ratings.simulate(**world, seed=seed)
        frame, truth = simulation.votes.frame, simulation.truth
        # A kind of clump that the world lacks is new in every vote.
        frame = frame.with_columns(
            pl.int_range(pl.len()).alias(x) for x in ("voter", "prompt") if x not in frame
        )
        board = ratings.rank(ratings.Votes(frame), method, seed=seed)
        naive = ratings.rank(ratings.Votes(frame.drop("voter", "prompt")), method, seed=seed)
        true_rank = {name: place for place, name in enumerate(sorted(truth, key=lambda x: -truth[x]), 1)}
        lines, naive_lines = board.records(), naive.records()
        rows.append(
            [
                *(
                    np.mean([x["low"] <= truth[x["model"]] <= x["high"] for x in y])
                    for y in (lines, naive_lines)
                ),
                all(x["rank_low"] <= true_rank[x["model"]] <= x["rank_high"] for x in lines),
                *(np.mean([x["high"] - x["low"] for x in y]) for y in (lines, naive_lines)),
            ]
        )
    covered, naive_covered, ranks, width, naive_width = np.mean(rows, axis=0).tolist()
    return {"covered": covered, "naive": naive_covered, "ranks": ranks, "widening": width / naive_width}


def replication(frame: pl.DataFrame, splits: int, hide: tuple[str, ...] = ()) -> float:
    """The share of ratings that differ between two halves of the prompts only as their intervals allow."""
    random, prompts = np.random.default_rng(0), frame["prompt"].unique(maintain_order=True).to_list()
    agreed = []
    for _ in range(splits):
        chosen = pl.col("prompt").is_in(random.permutation(prompts)[: len(prompts) // 2].tolist())
        first, second = (ratings.rank(frame.filter(x).drop(hide)).to_polars() for x in (chosen, ~chosen))
        gap = (pl.col("rating") - pl.col("rating_right")).abs()
        reach = (
            (pl.col("high") - pl.col("rating")) ** 2 + (pl.col("high_right") - pl.col("rating_right")) ** 2
        ).sqrt()
        agreed += first.join(second, on="model").select(gap <= reach).to_series().to_list()
    return float(np.mean(agreed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arenas", type=int, default=500, help="simulated in each world")
    parser.add_argument("--spread", type=float, default=120, help="of the true ratings, in points")
    parser.add_argument("--method", choices=ratings.METHODS, default="bradley-terry")
    options = parser.parse_args()
    rows = []
    for name, world in WORLDS.items():
        found = study({**world, "spread": options.spread}, options.arenas, options.method)
        rows.append(
            [name, *(f"{found[x]:.1%}" for x in ("covered", "naive", "ranks")), f"{found['widening']:.2f}"]
        )
    header = ["World", "Coverage", "Without the columns", "All rank ranges hold", "Width, with ÷ without"]
    print(Table(f"{options.arenas} simulated arenas in each world", header, rows).markdown())
    if folder := os.environ.get("ARENA_TEST_DATA"):
        frame = ratings.read(Path(folder, "llmfao", "crowd-comparisons.csv")).frame
        print(
            f"\nLLMFAO, 100 halvings of the prompts: {replication(frame, 100):.1%} of ratings replicate "
            f"({replication(frame, 100, hide=('voter', 'prompt')):.1%} without the columns)."
        )
    else:
        print("\nSet ARENA_TEST_DATA to add the replication on LLMFAO.")


if __name__ == "__main__":
    main()
