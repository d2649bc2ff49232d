"""Storing an uploaded prompt set and its recorded answers, all or nothing."""

from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction

from arena.battles.models import Answer
from arena.battles.style import style_counts
from arena.catalog.models import Arena, Contestant, Prompt
from arena.catalog.prompt_files import AnswerRow, PromptRow, PromptSet
from arena.providers.thinking import split_thinking

MAX_NAME_CHARACTERS = 200


class Added(NamedTuple):
    prompts: int
    answers: int


@transaction.atomic
def store_prompt_set(arena: Arena, uploaded: PromptSet) -> Added:
    """What the arena already has is passed over. What contradicts it raises ValidationError."""
    names = [*(row.key for row in uploaded.prompts), *(row.model for row in uploaded.answers)]
    if too_long := next((name for name in names if len(name) > MAX_NAME_CHARACTERS), None):
        raise ValidationError(
            f"Ids and names have at most {MAX_NAME_CHARACTERS} characters: {too_long[:60]}…"
        )
    prompts = {prompt.key: prompt for prompt in arena.prompts.filter(typed=False)}
    new_prompts = [prompt_of(arena, row) for row in uploaded.prompts if is_new(row, prompts.get(row.key))]
    prompts |= {prompt.key: prompt for prompt in Prompt.objects.bulk_create(new_prompts, batch_size=1000)}

    models = dict.fromkeys(row.model for row in uploaded.answers)
    contestants = {name: arena.contestants.get_or_create(name=name)[0] for name in models}
    recorded = Answer.objects.filter(contestant__in=contestants.values(), recorded=True)
    stored = {row[:3]: row[3] for row in recorded.values_list("prompt", "contestant", "turn", "text")}
    new_answers = []
    for row in uploaded.answers:
        if row.prompt_key not in prompts:
            raise ValidationError(
                f"{row.model} answers the prompt {row.prompt_key}, which this arena does not have. "
                "Upload the file of questions along with the answers."
            )
        for answer in answers_of(row, prompts[row.prompt_key], contestants[row.model]):
            earlier = stored.get((answer.prompt_id, answer.contestant_id, answer.turn))
            if earlier is None:
                new_answers.append(answer)
            elif earlier != answer.text:
                raise ValidationError(
                    f"{row.model} already has another answer to the prompt {row.prompt_key}. "
                    "Give the new answers a new model name, so that each rating describes one thing."
                )
    Answer.objects.bulk_create(new_answers, batch_size=500)
    return Added(len(new_prompts), sum(answer.turn == 1 for answer in new_answers))


def is_new(row: PromptRow, stored: Prompt | None) -> bool:
    if stored and (stored.messages, stored.follow_ups, stored.context) != (
        row.messages,
        row.follow_ups,
        row.context,
    ):
        raise ValidationError(
            f"This arena already has another prompt with the id {row.key}. Give it a new id."
        )
    return stored is None


def prompt_of(arena: Arena, row: PromptRow) -> Prompt:
    return Prompt(
        arena=arena,
        key=row.key,
        messages=row.messages,
        follow_ups=row.follow_ups,
        context=row.context,
        references=row.references,
        category=row.category[:100],
    )


def answers_of(row: AnswerRow, prompt: Prompt, contestant: Contestant) -> list[Answer]:
    answers = []
    for turn, whole in enumerate(row.turns, 1):
        reasoning, text = split_thinking(whole)
        answers.append(
            Answer(
                contestant=contestant,
                prompt=prompt,
                turn=turn,
                recorded=True,
                uploaded=True,
                status=Answer.Status.COMPLETE,
                text=text,
                reasoning=reasoning,
                style=style_counts(text),
            )
        )
    # A file's figures are for the whole row, so they describe an answer only where there is one.
    if len(answers) == 1:
        answers[0].input_tokens, answers[0].output_tokens = row.input_tokens, row.output_tokens
        answers[0].total_seconds = row.seconds
        answers[0].cost = contestant.cost(row.input_tokens, row.output_tokens)
    return answers
