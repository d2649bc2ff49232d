"""What each column of a file of prompts or answers means. docs/formats.md lists the layouts."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from ratings.errors import RatingsError
from ratings.reading import read_table
from ratings.reading.cells import numbers, parse_numbers, whole_numbers
from ratings.reading.conversations import content_text
from ratings.reading.headers import find_columns, is_unnamed, quoted, spelling
from ratings.reading.source import ROW, Origin
from ratings.reading.text_files import lines, open_text

MAX_ROWS = 1_000_000
# Our name for a column, and the headers that may stand for it, best first.
FIELDS = {
    "key": ("question_id", "prompt_id", "uid", "id"),
    "prompt": ("prompt", "question", "instruction", "text", "prompts", "questions", "query", "input"),
    "messages": ("messages", "conversation", "conversations"),
    "turns": ("turns",),
    "context": ("context", "input"),
    "category": ("category", "dataset", "type"),
    "reference": ("reference", "references", "reference_answer", "expected", "expected_answer"),
    "model": ("model", "model_id", "model_name", "generator"),
    "answer": ("answer", "output", "response", "completion"),
    "choices": ("choices",),
    "input_tokens": ("input_tokens", "prompt_tokens"),
    "output_tokens": ("output_tokens", "completion_tokens"),
    "seconds": ("seconds", "latency", "latency_s", "latency_seconds"),
    "milliseconds": ("latency_ms", "duration_ms"),
}
LLMFAO_RESULTS = {"key": "prompt", "model": "name", "answer": "result", "milliseconds": "duration"}
NUMBERED_REFERENCE = re.compile(rf"(ref|{'|'.join(map(spelling, FIELDS['reference']))})\d+")
VOTE_COLUMNS = {"winner", "winnermodela", "loser"}
# Columns that describe a prompt, and so are not taken for a model's answers.
REMARKS = {
    *("note", "notes", "comment", "comments", "source", "tag", "tags", "topic", "subcategory", "cluster"),
    *("difficulty", "language", "author", "title", "slug", "stop", "date", "url", "split", "status"),
    *("subject", "systemprompt", "rationale", "explanation", "solution"),
    *(spelling(header) for headers in FIELDS.values() for header in headers),
}


def rows_of(path: Path) -> Iterator[tuple[dict[str, Any], dict[str, Any], Origin]]:
    """Each row's cells under our names, its cells under models' names, and how to point at a fault."""
    source = _load(path)
    headers = _recognise(source.columns, path.name)
    origin = Origin(path.name, headers)
    table = source.select(
        ROW, **{name: pl.nth(source.columns.index(header)) for name, header in headers.items()}
    )
    if _ids_number_the_rows(table, headers):
        table = table.drop("key")
    for name in ("input_tokens", "output_tokens", "seconds", "milliseconds"):
        if name in headers:
            values = (whole_numbers if name.endswith("tokens") else numbers)(table, name, origin)
            origin.refuse(table, name, values < 0, "is negative. Write a number from 0 up.")
            table = table.with_columns(values)
    if "milliseconds" in headers:
        table = table.with_columns(seconds=pl.col("milliseconds") / 1000)
    others = source.drop(ROW, *headers.values())
    more = [column for column in others if NUMBERED_REFERENCE.fullmatch(spelling(column.name))]
    models = [] if "model" in headers else _model_columns(others.drop(column.name for column in more))
    for at, cells in enumerate(table.iter_rows(named=True)):
        cells["more_references"] = [content_text(column[at]).strip() for column in more]
        yield cells, {column.name: column[at] for column in models}, origin


def _load(path: Path) -> pl.DataFrame:
    if path.name.lower().removesuffix(".gz").endswith(".txt"):
        with open_text(path) as stream:
            texts = [
                line.strip() for _, line in zip(range(MAX_ROWS + 1), lines(stream, path.name), strict=False)
            ]
        table = pl.DataFrame({"prompt": texts}, schema={"prompt": pl.String}).with_row_index(ROW, 1)
    else:
        table = read_table(path, rows=MAX_ROWS + 1, row_column=ROW)
    if table.height > MAX_ROWS:
        raise RatingsError(f"{path.name} has more than {MAX_ROWS:,} rows. Split it into several files.")
    if table.columns == [ROW, "prompt"] and table["prompt"].dtype == pl.String:
        table = table.filter(pl.col("prompt") != "")
    if table.is_empty():
        raise RatingsError(f"{path.name} is empty. Write one prompt on each line.")
    return table


def _recognise(columns: Sequence[str], file: str) -> dict[str, str]:
    columns = [column for column in columns if column != ROW]
    spelled = {spelling(column): column for column in reversed(columns)}
    if set(LLMFAO_RESULTS.values()) <= set(spelled):
        return {name: spelled[header] for name, header in LLMFAO_RESULTS.items()}
    has = f"{file} has the columns {quoted(columns)}"
    if spelled.keys() & VOTE_COLUMNS:
        raise RatingsError(
            f"{has}, so it holds votes. Bring those in on the Import page, or with `arena import`."
        )
    headers = find_columns(file, columns, FIELDS)
    if "model" in headers and not headers.keys() & {"answer", "choices", "messages"}:
        raise RatingsError(f"{has}: a model but no answer. Call the column of answers 'answer'.")
    if not headers.keys() & {"prompt", "messages", "turns"} and not {"key", "model"} <= headers.keys():
        raise RatingsError(
            f"{has}, none of which holds prompts. Call that column 'prompt', or for a plain list of prompts, "
            "one on each line, end the file's name with .txt."
        )
    if "model" not in headers and "answer" in headers:
        if "reference" in headers or spelling(headers["answer"]) != "answer":
            raise RatingsError(
                f"{has}: answers but no model. Add a 'model' column, or call {headers['answer']!r} "
                "'reference' if it holds the right answers."
            )
        headers["reference"] = headers.pop("answer")
    return headers


def _ids_number_the_rows(table: pl.DataFrame, headers: dict[str, str]) -> bool:
    """In a table of answers, `id` may name the answer. Taken for the prompt's, no two models would meet."""
    if not {"key", "model", "prompt"} <= headers.keys() or spelling(headers["key"]) != "id":
        return False
    return table["key"].n_unique() == table.height and table["model"].n_unique() > 1


def _model_columns(others: pl.DataFrame) -> list[pl.Series]:
    """A lone column, or one of numbers, is more likely a remark, unless it has a version in its name."""
    columns = [
        column
        for column in others
        if not column.dtype.is_nested() and column.count() and not is_unnamed(column.name)
        if spelling(column.name) not in REMARKS
    ]
    wordy = {column.name for column in columns if parse_numbers(column).count() < column.count()}
    return [
        column
        for column in columns
        if (column.name in wordy and len(wordy) > 1) or re.search(r"\d", column.name)
    ]
