from typing import Any

from django import template

register = template.Library()


@register.filter
def card_tables(card: dict[str, Any]) -> list[dict[str, Any]]:
    """The tables that `arena agreement` prints, with each figure apart from its interval."""
    from ratings.judging.wording import tables

    def cell(text: str, is_words: bool) -> dict[str, Any]:
        value, _, interval = (text, "", "") if is_words else text.replace("-", "−").partition(" (")
        return {"value": value, "interval": interval.removesuffix(")"), "is_words": is_words}

    return [
        {
            "title": table.title,
            "header": [
                cell(text, True) | {"is_words": at in table.words} for at, text in enumerate(table.header)
            ],
            "rows": [[cell(text, at in table.words) for at, text in enumerate(row)] for row in table.rows],
        }
        for table in tables(card)
    ]
