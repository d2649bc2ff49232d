"""The layouts of votes that we know, each recognised by its columns. A new one is an entry in LAYOUTS."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from ratings.errors import RatingsError
from ratings.reading import converters
from ratings.reading.headers import find_column, quoted, spelling
from ratings.reading.source import Origin, Source
from ratings.reading.style import COUNTS

# Our name for a column, and the headers that may stand for it in any layout, best first.
OPTIONAL: dict[str, tuple[str, ...]] = {
    "voter": (
        "voter",
        "judge",
        "worker",
        "annotator",
        "rater",
        "voter_id",
        "visitor_id",
        "user_id",
        "evaluation_session_id",
    ),
    "prompt": ("question_id", "prompt_id", "prompt", "instruction", "question"),
    "time": ("tstamp", "timestamp", "created_at", "date", "time"),
    **{
        name: (name,)
        for name in ("category", "language", "turn", "count", "excluded", "anony", "conv_metadata", *COUNTS)
    },
}
TEXT: dict[str, tuple[str, ...]] = {
    "conversation_a": ("conversation_a",),
    "conversation_b": ("conversation_b",),
    "question": ("instruction", "question", "prompt"),
    "response_a": ("response_a", "answer_a", "output_1", "answer_1"),
    "response_b": ("response_b", "answer_b", "output_2", "answer_2"),
}


@dataclass(frozen=True)
class Layout:
    """`needs` and `may_have` map our names to the layout's headers.

    `convert` sees one batch at a time. `finish` sees the whole table: our own columns, and those in
    `carries`. `shown_as` names the header behind a column that `convert` makes, for messages.
    """

    name: str
    needs: Mapping[str, str]
    convert: Callable[[pl.DataFrame, Origin, bool], pl.DataFrame] | None = None
    may_have: Mapping[str, str] = field(default_factory=dict)
    finish: Callable[[pl.DataFrame], pl.DataFrame] | None = None
    carries: Sequence[str] = ()
    shown_as: Mapping[str, str] = field(default_factory=dict)


def _columns(a: str = "model_a", b: str = "model_b", *same: str, **others: str) -> dict[str, str]:
    return {"model_a": a, "model_b": b, **{name: name for name in same}, **others}


LAYOUTS = (
    Layout("Chatbot Arena", _columns(winner="winner")),
    Layout(
        "Arena 55k",
        _columns("model_a", "model_b", "winner_model_a", "winner_model_b", "winner_tie"),
        converters.arena_55k,
    ),
    Layout("LLMFAO", _columns("left", "right", "winner")),
    Layout("MT-Bench", _columns("model_1", "model_2", "g1_winner", "g2_winner"), converters.mt_bench),
    Layout("AlpacaEval", _columns("generator_1", "generator_2", "preference"), converters.alpaca_eval),
    Layout("Compar:IA", _columns(winner="choice")),
    Layout(
        "Compar:IA",
        _columns("model_a_name", "model_b_name", "both_equal", winner="chosen_model_name"),
        converters.older_comparia,
    ),
    Layout("two sides and an outcome", _columns("model_1", "model_2", "winner")),
    Layout("two sides and an outcome", _columns("a", "b", "winner")),
    Layout("winner and loser", _columns("winner", "loser"), converters.winner_and_loser),
    Layout("two scores", _columns("model_a", "model_b", "score_a", "score_b"), converters.two_scores),
    *(
        # A day's log may hold chats alone, which have `state` where votes have `states`.
        Layout(
            "FastChat log",
            {"winner": "type", "time": "tstamp", marker: marker},
            converters.fastchat,
            may_have={"states": "states", "models": "models"},
            shown_as={"model_a": "states", "model_b": "states"},
        )
        for marker in ("states", "state")
    ),
    Layout(
        "Open WebUI",
        {"data": "data", "time": "created_at"},
        converters.open_webui,
        may_have={"meta": "meta"},
        finish=converters.join_open_webui_ratings,
        carries=("rated_a", "rating", "message_index"),
        shown_as={"model_a": "data", "model_b": "data"},
    ),
)


def named_layout(
    a: str | None,
    b: str | None,
    winner: str | None,
    loser: str | None,
    score_a: str | None,
    score_b: str | None,
) -> Layout | None:
    """The layout that the caller described, with our own names for the columns left unsaid."""
    sides = (a or "model_a", b or "model_b")
    if loser and not (a or b or score_a or score_b):
        layout = Layout("winner and loser", _columns(winner or "winner", loser), converters.winner_and_loser)
    elif score_a and score_b and not (winner or loser):
        layout = Layout(
            "two scores", _columns(*sides, score_a=score_a, score_b=score_b), converters.two_scores
        )
    elif loser or score_a or score_b:
        raise RatingsError("Name either a, b and winner; or winner and loser; or a, b, score_a and score_b.")
    elif a or b or winner:
        layout = Layout("two sides and an outcome", _columns(*sides, winner=winner or "winner"))
    else:
        return None
    if len(set(layout.needs.values())) < len(layout.needs):
        raise RatingsError(
            f"One column is named twice among {quoted(list(layout.needs.values()))}. Name each once."
        )
    return layout


def recognise(source: Source) -> Layout:
    present = {spelling(column) for column in source.columns}

    def missing(layout: Layout) -> list[str]:
        return [header for header in layout.needs.values() if spelling(header) not in present]

    for layout in LAYOUTS:
        if not missing(layout):
            return layout
    nearest = min(LAYOUTS, key=lambda layout: len(missing(layout)) / len(layout.needs))
    hint = (
        f" The {nearest.name} layout also needs {quoted(missing(nearest))}."
        if len(missing(nearest)) == 1
        else ""
    )
    raise RatingsError(
        f"{source.name} has the columns {quoted(source.columns)}, which match no known layout of votes."
        f"{hint} Call the columns model_a, model_b and winner, or say which they are (--a, --b and --winner)."
    )


def choose_columns(source: Source, layout: Layout, *, named: bool, text: bool) -> dict[str, str]:
    """The source's header for each of our columns. An optional one not in sight gets its usual name."""
    chosen = {}
    for name, header in layout.needs.items():
        column = find_column(source.name, source.columns, header, exact_wins=named)
        if column is None:
            raise RatingsError(
                f"{source.name} has no column {header!r}. Choose among {quoted(source.columns)}."
            )
        chosen[name] = column
    taken = set(chosen.values())
    optional = (
        OPTIONAL | (TEXT if text else {}) | {name: (header,) for name, header in layout.may_have.items()}
    )
    for name, headers in optional.items():
        found = (find_column(source.name, source.columns, header) for header in headers)
        column = next((column for column in found if column and column not in taken), None)
        column = column or ("judge" if name == "voter" else headers[0])
        if name not in chosen and column not in taken:
            chosen[name] = column
    return chosen
