"""Reads a source batch by batch, keeping of each only what a vote needs."""

import polars as pl
import polars.selectors as cs

from ratings.reading import limits
from ratings.reading.cells import control, tidy_labels, whole_labels
from ratings.reading.checks import checked_votes
from ratings.reading.containers import no_rows
from ratings.reading.conversations import with_conversations
from ratings.reading.enums import as_strings, encode, in_parallel, stack
from ratings.reading.headers import is_unnamed, spelling
from ratings.reading.layouts import OPTIONAL, TEXT, Layout, choose_columns, recognise
from ratings.reading.source import FRAME, ROW, Origin, Source
from ratings.reading.style import METADATA_FIELDS, with_style
from ratings.reading.times import times
from ratings.votes import Votes

# Beyond this, a file's voters and prompts are worth coding: as text they take several times the rest.
ROWS_WORTH_CODING = 3_000_000
REPETITIVE = ("model_a", "model_b", "winner", "excluded")
LABELS = ("voter", "prompt", "category", "language")
KEPT = (ROW, *REPETITIVE, *OPTIONAL, *METADATA_FIELDS, "conversation_a", "conversation_b")
NO_CONTROLS = {spelling(name) for name in (*REPETITIVE, *OPTIONAL, *TEXT, "ip")} | {
    spelling(header) for headers in TEXT.values() for header in headers
}


def read_source(source: Source, named: Layout | None, text: bool) -> Votes:
    layout = named or recognise(source)
    chosen = choose_columns(source, layout, named=named is not None, text=text)
    origin = Origin(source.name, {**chosen, **layout.shown_as})
    others = [
        column
        for column in source.numeric
        if column not in (*chosen, *chosen.values())
        and spelling(column) not in NO_CONTROLS
        and not is_unnamed(column)
    ]
    wanted = list(dict.fromkeys([*chosen.values(), *others]))
    repetitive = [chosen[name] for name in REPETITIVE if name in chosen]

    as_codes = (cs.by_name("voter", "prompt", require_all=False) & cs.string()).cast(
        pl.Categorical(pl.Categories.random())
    )
    parts: list[pl.DataFrame] = []
    rows = coded = 0
    wordy: list[str] = []
    for batch in source.batches(wanted, repetitive):
        rows += batch.height
        limits.check_shape(source.name, rows=rows)
        ours = [batch[header].alias(name) for name, header in chosen.items() if header in batch.columns]
        controls = {name: control(batch[name]) if source.all_text else batch[name] for name in others}
        wordy += [name for name, column in controls.items() if column is None]
        others = [name for name in others if name not in wordy]
        table = pl.DataFrame([batch[ROW], *ours, *(controls[name] for name in others)])
        parts.append(_narrow(table, others, source, layout, origin, text))
        if rows > ROWS_WORTH_CODING and len(parts) > 1:
            parts[coded:] = [part.with_columns(as_codes) for part in parts[coded:]]
            coded = len(parts)
    if not rows and source.name != FRAME:
        raise no_rows(source)

    table = stack([part.drop(wordy, strict=False) for part in parts])
    del parts
    # One column at a time. Polars would later do all at once, at twice the memory.
    for at in range(table.width):
        table.replace_column(at, table.to_series(at).rechunk())
    if layout.finish:
        table = layout.finish(table.with_columns(pl.col("model_a", "model_b").cast(pl.String)))
        table = table.with_columns(encode(table[name]) for name in ("model_a", "model_b"))
    unknown = [
        name
        for name in (*LABELS, "time", "turn", *others)
        if name in table.columns and not table[name].count()
    ]
    table = table.drop(unknown if rows else [])
    if source.all_text:
        table = table.with_columns(
            whole_labels(table[name]) for name in ("voter", "prompt") if name in table.columns
        )
    return checked_votes(table, origin, layout.name)


def _narrow(
    table: pl.DataFrame, controls: list[str], source: Source, layout: Layout, origin: Origin, text: bool
) -> pl.DataFrame:
    if layout.convert:
        table = layout.convert(table, origin, text)
    table = with_style(table, origin)
    if text:
        table = with_conversations(table, origin)
    kept = {*KEPT, *layout.carries, *controls} - {"conv_metadata"}

    def compact(column: pl.Series) -> pl.Series:
        if column.name in REPETITIVE:
            return encode(column)
        column = column if column.name in ("voter", "prompt") else as_strings(column)
        return tidy_labels(column, typed_in=source.all_text)

    table = table[[name for name in table.columns if name in kept]]
    if "time" in table.columns and table["time"].dtype.is_numeric():
        # Dates in words wait for the whole table, which may show whether the day comes first.
        table = table.with_columns(times(table, origin))
    loose = [
        column
        for column in table
        if column.name in LABELS or (column.name in REPETITIVE and column.dtype != pl.Enum)
    ]
    return table.with_columns(in_parallel(compact, loose, table.height))
