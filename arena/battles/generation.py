"""Running a prompt set through an arena's live contestants. What is stored is never asked for again."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from arena.battles.answers import Attempt
from arena.battles.models import Answer, Generation
from arena.catalog.models import Arena, Contestant, Prompt
from arena.database import in_database
from arena.providers.clients import run_calls

LEASE = timedelta(seconds=10)
CALLS_AT_ONCE = 4
TRIES = 3
LONGEST_WAIT_SECONDS = 60


class AlreadyRunning(Exception):
    pass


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
    request = Generation.objects.filter(arena=arena)
    if not request.filter(lease_until__lte=timezone.now()).update(lease_until=timezone.now() + LEASE):
        raise AlreadyRunning
    try:
        work = missing(arena)
        tally = Tally(total=sum(map(len, work.values())))
        on_progress(tally)
        run_calls(Recorder(arena, tally, on_progress).record_all(work))
        return tally
    finally:
        request.delete()


@dataclass
class Recorder:
    arena: Arena
    tally: Tally
    on_progress: Callable[[Tally], None]

    async def record_all(self, work: dict[Contestant, list[Prompt]]) -> None:
        # An endpoint's contestants share its places, so that no call spends its time-out in a queue.
        endpoints = {contestant.endpoint for contestant in work if contestant.endpoint}
        places = {each.pk: asyncio.Semaphore(min(each.max_concurrent, CALLS_AT_ONCE)) for each in endpoints}
        lanes = asyncio.gather(
            *(
                self.record_each(contestant, prompts, places[contestant.endpoint_id or 0])
                for contestant, prompts in work.items()
                for _ in range(CALLS_AT_ONCE)
            )
        )
        request = Generation.objects.filter(arena=self.arena)
        while not (await asyncio.wait([lanes], timeout=1))[0]:
            if not await in_database(request.update, lease_until=timezone.now() + LEASE):
                lanes.cancel()
                await asyncio.gather(lanes, return_exceptions=True)
                return
        await lanes

    async def record_each(
        self, contestant: Contestant, prompts: list[Prompt], places: asyncio.Semaphore
    ) -> None:
        """Several of these share one list of prompts."""
        while prompts:
            prompt = prompts.pop(0)
            for tries in range(1, TRIES + 1):
                async with places:
                    attempts = await converse(contestant, prompt)
                await in_database(store, prompt, attempts)
                failure = attempts[-1].reply.failure
                if not failure or failure.status == "rejected" or tries == TRIES:
                    break
                await asyncio.sleep(min(failure.retry_after or tries, LONGEST_WAIT_SECONDS))
            if failure:
                self.tally.problems[contestant.name] = failure.reason
                # Anything but a fault of this one prompt would only repeat itself.
                if failure.blame in ("endpoint", "contestant"):
                    prompts.clear()
            else:
                self.tally.recorded += 1
            self.on_progress(self.tally)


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
