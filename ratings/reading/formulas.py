"""Keeps exported text from running as a spreadsheet formula, and gives it back exactly."""

import polars as pl

# Text that already starts with apostrophes before such a sign gets one more, so that taking one off is exact.
RISKY_START = r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r\n])"


def defuse(column: pl.Expr) -> pl.Expr:
    """Puts an apostrophe in front of text that a spreadsheet would evaluate.

    For columns of text only. Quote those too, or a spreadsheet that splits at semicolons finds a new cell.
    """
    text = column.cast(pl.String)
    return text.str.replace(f"^({RISKY_START})", "'$1")


def restore(column: pl.Expr) -> pl.Expr:
    """Undoes `defuse`."""
    return column.str.replace(f"^'({RISKY_START})", "$1")
