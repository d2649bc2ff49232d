from arena.catalog.models import Arena


class Refusal(Exception):
    """Something that a voter cannot do now. They are shown the message, so it must identify no contestant."""


def check_open(arena: Arena) -> None:
    if arena.closed:
        raise Refusal("This arena is closed, and takes no more votes.")
