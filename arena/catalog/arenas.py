"""What commands say about --arena, so that a misspelt name is noticed."""

from arena.catalog.models import Arena


def slugs() -> list[str]:
    return list(Arena.objects.order_by("slug").values_list("slug", flat=True))


def no_such_arena(slug: str) -> str:
    if known := slugs():
        return f"There is no arena {slug!r}. Give --arena one of: {', '.join(known)}."
    return f"There is no arena {slug!r}, nor any other. `arena connect`, `generate` and `import` make one."


def creation_note(slug: str) -> str:
    """Ask before the arena is made. Empty if it exists."""
    if slug in (known := slugs()):
        return ""
    return f"Made the new arena {slug}." + (f" The others are: {', '.join(known)}." if known else "")
