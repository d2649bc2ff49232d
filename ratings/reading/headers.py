"""Column names as people spell them, and the row in which they stand."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

ROWS_SEARCHED = 50
FAMILIAR = (
    *("model_a", "model_b", "winner", "loser", "left", "right", "model_1", "model_2", "generator_1"),
    *("generator_2", "preference", "choice", "model_a_name", "model_b_name", "score_a", "score_b"),
    *("id", "question_id", "prompt", "question", "instruction", "messages", "context", "category"),
    *("reference", "model", "answer"),
)


def spelling(header: str) -> str:
    """The same text for `model_a`, `Model A` and `modelA`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", header).casefold()) or header.strip()


def familiar_cells(row: Sequence[str], named: Collection[str]) -> int:
    known = {spelling(name) for name in (*FAMILIAR, *named)}
    return len(known.intersection(spelling(cell) for cell in row if len(cell) < 100))


def find_header(rows: Sequence[Sequence[str]], named: Collection[str] = ()) -> int | None:
    """Which of a table's first rows is its header. Titles and export details may stand above it."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        return None
    familiar = [familiar_cells(row, named) for row in rows]
    top = next(at for at, count in enumerate(filled) if count)
    if max(familiar) >= 2:
        return familiar.index(max(familiar))
    if familiar[top]:
        return top
    usual = Counter(count for count in filled if count).most_common(1)[0][0]
    # One name may be missing: pandas leaves its index column unnamed.
    return next(at for at, count in enumerate(filled) if count >= max(usual - 1, min(usual, 2)))


def column_names(cells: Sequence[str]) -> list[str]:
    """Distinct names. A repeated one gains spaces, so that it still has the spelling of the first."""
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        name = cell.strip() or f"(column {position})"
        while name in names or is_pattern(name):
            name += " "
        names[name] = None
    return list(names)


def is_pattern(name: str) -> bool:
    """Polars would take this name for a choice of columns."""
    return name == "*" or (name.startswith("^") and name.endswith("$"))


def is_unnamed(column: str) -> bool:
    return re.fullmatch(r"\(column \d+\)|Unnamed: \d+", column) is not None
