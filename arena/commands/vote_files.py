"""What the commands that work on vote files share: their arguments, and how results are printed."""

import argparse
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import polars as pl

import ratings
from ratings.progress import progress
from ratings.results import Result, markdown_text, printable

COLUMNS = {
    "a": "the first side",
    "b": "the second side",
    "winner": "the outcome, or with --loser the winner's name",
    "loser": "the loser's name",
    "score_a": "the first side's score",
    "score_b": "the second side's score",
}


def parser_for(command: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"arena {command}", description=description)
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="votes as CSV, TSV, JSON, JSON Lines, Parquet or xlsx"
    )
    parser.add_argument(
        "--format",
        choices=("table", "json", "csv", "markdown", "html"),
        default="table",
        help="html is one self-contained report with plots",
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="the same seed gives the same result"
    )
    parser.add_argument(
        "--prior",
        type=float,
        metavar="X",
        help="how hard ratings are pulled together (default: learned; 0 turns it off)",
    )
    parser.add_argument("--k", type=float, metavar="X", help="Elo's step (default: 4)")
    columns = parser.add_argument_group("columns", "Only needed where the layout is not recognised.")
    for name, meaning in COLUMNS.items():
        columns.add_argument(f"--{name.replace('_', '-')}", metavar="COL", help=meaning)
    return parser


@contextmanager
def plain_errors(parser: argparse.ArgumentParser) -> Iterator[None]:
    try:
        yield
    except ratings.RatingsError as error:
        parser.exit(1, f"{parser.prog}: " + "\n".join(map(printable, str(error).splitlines())) + "\n")
    except BrokenPipeError:  # as after `| head`
        sys.stdout = None
    except KeyboardInterrupt:
        parser.exit(130)


def read_votes(options: argparse.Namespace) -> ratings.Votes:
    with progress("Reading the votes"):
        return ratings.read(options.files, **{name: getattr(options, name) for name in COLUMNS})


def show(result: Result, style: str, html: Callable[[], str]) -> None:
    """Where the format has no place for sentences, they go to standard error."""
    if style == "html":
        with TemporaryDirectory() as scratch:
            # Matplotlib would otherwise leave its folders and a font list in the user's home.
            os.environ.setdefault("MPLCONFIGDIR", scratch)
            print(html(), flush=True)
    elif style == "markdown":
        parts = [*(table.markdown() for table in result.tables()), *map(markdown_text, result.sentences())]
        print(*parts, sep="\n\n", flush=True)
    else:
        if style == "json":
            print(json.dumps(result.to_dict(), allow_nan=False), flush=True)
        elif style == "csv":
            # A spreadsheet would run a name that starts like a formula.
            as_text = pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1")
            print(result.to_polars().with_columns(as_text).write_csv(), end="", flush=True)
        else:
            print(*(table.text() for table in result.tables()), sep="\n\n", end="\n\n", flush=True)
        print(*map(printable, result.sentences()), sep="\n", file=sys.stderr)
