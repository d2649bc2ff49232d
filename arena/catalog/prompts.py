"""Prompts that voters type."""

from arena.catalog.models import Arena, Prompt

SUGGESTIONS = (
    "Explain why the sky is blue to a ten-year-old.",
    "Write a Python function that checks for a palindrome.",
    "Draft a polite email that declines a meeting.",
    "Give me three ideas for a rainy weekend.",
)


def suggestions(arena: Arena) -> list[str]:
    return [line.strip() for line in arena.suggestions.splitlines() if line.strip()] or list(SUGGESTIONS)


def typed_prompt(arena: Arena, text: str) -> Prompt:
    # Keyed, since the key is exported even where the text is not.
    key = arena.pseudonym(f"prompt:{' '.join(text.casefold().split())}")
    return arena.prompts.create(key=key, typed=True, messages=[{"role": "user", "content": text}])
