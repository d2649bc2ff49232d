"""Loads exports with other people's libraries. `benchmarks.exchange` runs it in their environment."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import datasets
import pandas as pd
from arena_rank.models.bradley_terry import BradleyTerry
from arena_rank.utils.data_utils import PairDataset

READERS = {"csv": pd.read_csv, "jsonl": partial(pd.read_json, lines=True), "parquet": pd.read_parquet}


def with_pandas(path: Path) -> str:
    return f"{len(READERS[path.suffix[1:]](path)):,} rows"


def with_arena_rank(path: Path) -> str:
    votes = PairDataset.from_pandas(READERS[path.suffix[1:]](path))
    fitted = BradleyTerry(n_competitors=votes.n_competitors).compute_ratings_and_cis(votes)
    return f"{len(fitted['ratings'])} models from {int(votes.counts.sum()):,} votes"


def with_datasets(path: Path, **options: int) -> str:
    builder = path.suffix[1:].replace("jsonl", "json")
    return f"{len(datasets.load_dataset(builder, data_files=str(path), split='train', **options)):,} rows"


def as_dataset(path: Path) -> str:
    ZipFile(path).extractall(folder := path.with_name("dataset"))
    sizes = [len(datasets.load_dataset(str(folder), name, split="train")) for name in (None, "preferences")]
    return f"{sizes[0]:,} votes and {sizes[1]:,} preferences"


def check(loader: str, load: Callable[[Path], str], path: Path) -> None:
    try:
        result = load(path)
    except Exception as error:
        result = f"FAILED: {error.__cause__ or error!r}".splitlines()[0][:150]
    print(f"{loader}, {path.name}\t{result}")


if __name__ == "__main__":
    datasets.disable_progress_bars()
    exports = Path(sys.argv[1])
    for name, function in {
        "pandas": with_pandas,
        "arena-rank": with_arena_rank,
        "datasets": with_datasets,
    }.items():
        for ending in READERS:
            for kind in ("uniform", "mixed"):
                check(name, function, exports / f"{kind}.{ending}")
    for ending in ("csv", "jsonl"):
        check("datasets in one chunk", partial(with_datasets, chunksize=10**9), exports / f"mixed.{ending}")
    check("datasets", with_datasets, exports / "preferences.jsonl")
    check("datasets", as_dataset, exports / "mixed.zip")
