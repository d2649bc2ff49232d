"""Running a prompt set through an arena's live contestants. What is stored is never asked for again."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from django.db import transaction
from django.db.models import QuerySet

from arena.battles.answers import Attempt
from arena.battles.jobs import CALLS_AT_ONCE, leased, patiently, while_leased
from arena.battles.models import Answer, Generation
from arena.catalog.models import Arena, Contestant, Prompt
from arena.database import in_database
from arena.providers.clients import run_calls
from arena.providers.failures import Failure


@dataclass
class Tally:
    total: int
    recorded: int = 0
    # Why each contestant with missing answers last failed.
    problems: dict[str, str] = field(default_factory=dict)


def missing(arena: Arena) -> dict[Contestant, list[Prompt]]:
    prompts = list(arena.prompts.filter(typed=False).order_by("pk"))
    work = {}
    for contestant in arena.contestants.live():
        done = set(contestant.answers.filter(recorded=True).values_list("prompt", flat=True))
        work[contestant] = [prompt for prompt in prompts if prompt.pk not in done]
    return work


def generate(arena: Arena, on_progress: Callable[[Tally], None] = lambda _: None) -> Tally:
    """Ends early if the arena's Generation is deleted. Raises AlreadyRunning."""
    Generation.objects.get_or_create(arena=arena)
    with leased(Generation.objects.filter(arena=arena)) as lease:
        work = missing(arena)
        tally = Tally(total=sum(map(len, work.values())))
        on_progress(tally)
        run_calls(Recorder(lease, tally, on_progress).record_all(work))
        return tally


@dataclass
class Recorder:
    lease: QuerySet[Generation]
    tally: Tally
    on_progress: Callable[[Tally], None]

    async def record_all(self, work: dict[Contestant, list[Prompt]]) -> None:
        # An endpoint's contestants share its places, so that no call spends its time-out in a queue.
        endpoints = {contestant.endpoint for contestant in work if contestant.endpoint}
        places = {each.pk: asyncio.Semaphore(min(each.max_concurrent, CALLS_AT_ONCE)) for each in endpoints}
        lanes = (
            self.record_each(contestant, prompts, places[contestant.endpoint_id or 0])
            for contestant, prompts in work.items()
            for _ in range(CALLS_AT_ONCE)
        )
        await while_leased(self.lease, lanes)

    async def record_each(
        self, contestant: Contestant, prompts: list[Prompt], places: asyncio.Semaphore
    ) -> None:
        """Several of these share one list of prompts."""
        while prompts:
            if failure := await patiently(partial(record, contestant, prompts.pop(0), places)):
                self.tally.problems[contestant.name] = failure.reason
                # Anything but a fault of this one prompt would only repeat itself.
                if failure.blame in ("endpoint", "contestant"):
                    prompts.clear()
            else:
                self.tally.recorded += 1
            self.on_progress(self.tally)


async def record(contestant: Contestant, prompt: Prompt, places: asyncio.Semaphore) -> Failure | None:
    async with places:
        attempts = await converse(contestant, prompt)
    await in_database(store, prompt, attempts)
    return attempts[-1].reply.failure


async def converse(contestant: Contestant, prompt: Prompt) -> list[Attempt]:
    """All the prompt's turns, or those up to the first that fails."""
    attempts: list[Attempt] = []
    for turn in range(len(prompt.questions)):
        answers = [attempt.reply.text for attempt in attempts]
        attempts.append(Attempt.at(contestant, prompt.conversation(answers, prompt.follow_ups[:turn])))
        await attempts[-1].run()
        if attempts[-1].reply.failure:
            break
    return attempts


@transaction.atomic
def store(prompt: Prompt, attempts: list[Attempt]) -> None:
    exists = Answer.objects.filter(prompt=prompt, contestant=attempts[0].contestant, recorded=True).exists()
    for turn, attempt in enumerate(attempts, 1):
        attempt.store(prompt, turn, recorded=not exists and not attempts[-1].reply.failure)
