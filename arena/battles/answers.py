"""Asking a contestant, and storing what came of it."""

from dataclasses import dataclass

from arena.battles.models import Answer
from arena.battles.style import style_counts
from arena.catalog import health
from arena.catalog.keys import MissingKey
from arena.catalog.models import Contestant, Prompt
from arena.database import storable
from arena.providers.calls import Message
from arena.providers.failures import Failure
from arena.providers.replies import Reply


@dataclass(frozen=True)
class Attempt:
    """One call to one contestant, whose endpoint and arena must already be loaded."""

    contestant: Contestant
    reply: Reply

    @classmethod
    def at(cls, contestant: Contestant, messages: list[Message]) -> "Attempt":
        return cls(contestant, Reply(contestant.call(messages)))

    async def run(self) -> None:
        assert self.contestant.endpoint
        try:
            await self.reply.receive(self.contestant.endpoint.server())
        except MissingKey as error:
            self.reply.failure = Failure("error", "endpoint", str(error))

    def store(self, prompt: Prompt, turn: int, *, shown: int | None = None, recorded: bool = False) -> Answer:
        """`shown` cuts the text where the voter stopped it."""
        contestant, reply = self.contestant, self.reply
        if reply.failure:
            health.record_failure(contestant, reply.failure)
        elif reply.ending:
            health.record_success(contestant)
        was_cut = shown is not None and shown < len(reply.text) and not reply.failure
        text = storable(reply.text[:shown])
        return Answer.objects.create(
            contestant=contestant,
            prompt=prompt,
            turn=turn,
            recorded=recorded,
            status=Answer.Status.STOPPED if was_cut else reply.status,
            text=text,
            reasoning=storable(reply.reasoning.strip()),
            error=storable(reply.failure.reason) if reply.failure else "",
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            first_token_seconds=reply.first_token_seconds,
            total_seconds=reply.total_seconds,
            cost=contestant.cost(reply.input_tokens, reply.output_tokens),
            style=style_counts(text),
        )
