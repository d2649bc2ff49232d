"""Prompts and recorded answers from the rows of files, merged across the files."""

import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from arena.catalog.prompt_columns import rows_of
from ratings.reading.cells import digest, tidy_name
from ratings.reading.conversations import NOT_MESSAGES, Message, content_text, messages, nested
from ratings.reading.source import ROW, Origin


@dataclass(frozen=True)
class PromptRow:
    """`messages` ends with the user's first question, and `follow_ups` are the user's later turns."""

    key: str
    messages: list[dict[str, str]]
    follow_ups: list[str]
    context: str
    category: str
    references: list[str]


@dataclass(frozen=True)
class AnswerRow:
    prompt_key: str
    model: str
    turns: list[str]
    input_tokens: int | None
    output_tokens: int | None
    seconds: float | None


@dataclass(frozen=True)
class PromptSet:
    prompts: list[PromptRow]
    answers: list[AnswerRow]


@dataclass(frozen=True)
class Entry:
    """What one row gave. A prompt is `echoed` when it was only found inside an answer's transcript."""

    origin: Origin
    row: int
    prompt: PromptRow | None
    answers: list[AnswerRow]
    echoed: bool = False


def read_prompt_files(paths: Sequence[Path]) -> PromptSet:
    """Reads question files and answer files, in any order. An answer's prompt may be in none of them."""
    entries = [_entry(*row) for path in paths for row in rows_of(Path(path))]
    # A file without ids still means the same prompt as one that gives it an id.
    ids: dict[str, str] = {}
    for entry in entries:
        if entry.prompt and entry.prompt.key != (content := _content_key(entry.prompt)):
            ids.setdefault(content, entry.prompt.key)

    prompts: dict[str, PromptRow] = {}
    for entry in sorted(entries, key=lambda entry: (entry.echoed, bool(entry.answers))):
        if entry.prompt:
            key = ids.get(entry.prompt.key, entry.prompt.key)
            prompts[key] = _merged(prompts[key], entry) if key in prompts else replace(entry.prompt, key=key)

    answers: dict[tuple[str, ...], AnswerRow] = {}
    for entry in entries:
        for answer in entry.answers:
            key = ids.get(answer.prompt_key, answer.prompt_key)
            answers.setdefault((key, answer.model, *answer.turns), replace(answer, prompt_key=key))
    return PromptSet(list(prompts.values()), list(answers.values()))


def _content_key(prompt: PromptRow) -> str:
    content = json.dumps([prompt.messages, prompt.follow_ups, prompt.context], ensure_ascii=False)
    return digest(unicodedata.normalize("NFC", content))


def _merged(known: PromptRow, entry: Entry) -> PromptRow:
    new = entry.prompt
    if new is None or entry.echoed:
        return known
    # A table of answers often repeats the question but not its context.
    filled = replace(new, context=new.context or known.context, follow_ups=new.follow_ups or known.follow_ups)
    if _content_key(filled) != _content_key(known):
        problem = "is the id of a different prompt too. Give each prompt an id of its own, or remove the ids."
        raise entry.origin.fault(entry.row, "key", new.key, problem)
    return replace(
        known, category=known.category or new.category, references=known.references or new.references
    )


def _entry(cells: dict[str, Any], by_model: dict[str, Any], origin: Origin) -> Entry:
    row = cells[ROW]
    key = re.sub(r"^(\d+)\.0$", r"\1", tidy_name(content_text(cells.get("key"))))
    asked, follow_ups, replies = _conversation(cells, origin)
    prompt = None
    if asked:
        references = _texts(cells.get("reference"))
        if any(cells["more_references"]):
            # An empty one keeps its place, since with follow-ups there is a reference for each turn.
            references = (references or [""] * ("reference" in cells)) + cells["more_references"]
        references = references or ([] if "model" in cells else replies)
        context, category = (content_text(cells.get(name)).strip() for name in ("context", "category"))
        prompt = PromptRow(key, asked, follow_ups, context, tidy_name(category), references)
        key = key or _content_key(prompt)
        prompt = replace(prompt, key=key)
    elif not (key and "model" in cells):
        column = next(name for name in ("prompt", "messages", "turns", "key") if name in origin.headers)
        raise origin.fault(row, column, cells[column], "gives no prompt. Fill it in, or remove the row.")

    if "model" not in cells:
        answers = [
            AnswerRow(key, tidy_name(model), [content_text(cell)], None, None, None)
            for model, cell in by_model.items()
            if content_text(cell).strip()
        ]
        return Entry(origin, row, prompt, answers)
    if not (model := tidy_name(content_text(cells["model"]))):
        raise origin.fault(row, "model", None, "names no model. Fill it in, or remove the row.")
    seconds = None if cells.get("seconds") is None else float(cells["seconds"])
    answers = [
        AnswerRow(key, model, turns, cells.get("input_tokens"), cells.get("output_tokens"), seconds)
        for turns in _answers(cells, replies, origin)
    ]
    return Entry(origin, row, prompt, answers, echoed=bool(replies))


def _conversation(cells: dict[str, Any], origin: Origin) -> tuple[list[Message], list[str], list[str]]:
    """The messages up to the question, the later questions, and a reply that follows the question."""
    if turns := _texts(cells.get("turns")):
        if not all(turn.strip() for turn in turns):
            raise origin.fault(
                cells[ROW], "turns", cells["turns"], "has an empty turn. Fill it in, or remove it."
            )
        return [{"role": "user", "content": turns[0]}], turns[1:], []
    asked = messages(cells.get("messages"))
    if asked is None and cells.get("messages"):
        raise origin.fault(cells[ROW], "messages", cells["messages"], NOT_MESSAGES)
    asked = asked or []
    if written := messages(cells.get("prompt")):
        asked = asked or written
    elif (question := content_text(cells.get("prompt")).strip()) and not _has_asked(asked, question):
        asked.append({"role": "user", "content": question})
    replies = [asked.pop()["content"]] if asked and asked[-1]["role"] == "assistant" else []
    if (asked or replies) and not (asked and asked[-1]["role"] == "user" and asked[-1]["content"].strip()):
        column = "messages" if cells.get("messages") else "prompt"
        raise origin.fault(
            cells[ROW], column, cells[column], "has no question. End it with a user's message."
        )
    return asked, [], replies


def _has_asked(conversation: list[Message], question: str) -> bool:
    return any(each["role"] == "user" and each["content"].strip() == question for each in conversation[-2:])


def _answers(cells: dict[str, Any], replies: list[str], origin: Origin) -> list[list[str]]:
    """The turns of each answer in the row."""
    if "choices" in cells:
        choices = nested(cells["choices"])
        found = (
            [_texts(each.get("turns")) for each in choices if isinstance(each, dict)]
            if isinstance(choices, list)
            else []
        )
        if not found or not all(found):
            problem = 'holds no answer. Write it like [{"turns": ["first answer", "second answer"]}].'
            raise origin.fault(cells[ROW], "choices", cells["choices"], problem)
        return found
    if "answer" in cells:
        return [[content_text(cells["answer"])]]
    if not replies:
        problem = "holds no answer. End it with the assistant's message."
        raise origin.fault(cells[ROW], "messages", cells["messages"], problem)
    return [replies]


def _texts(cell: Any) -> list[str]:
    """A cell that holds one text or a list of them. `[1, 2]` is one text."""
    items = nested(cell)
    if isinstance(items, list):
        texts = [item.get("content") if isinstance(item, dict) else item for item in items]
        if all(isinstance(text, str) for text in texts) or not isinstance(cell, str):
            return [content_text(text) for text in texts]
    return [text] if (text := content_text(cell).strip()) else []
