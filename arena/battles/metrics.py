"""What this process has done since it started, for Prometheus and for the log."""

import logging

from prometheus_client import Counter, Histogram

from arena.battles.answers import Attempt
from arena.battles.models import Battle

log = logging.getLogger(__name__)

calls = Counter("arena_calls", "Calls to models in live battles, by how they ended", ["status"])
first_tokens = Histogram(
    "arena_first_token_seconds", "Time to an answer's first token", buckets=(0.25, 1, 4, 15, 60)
)
votes = Counter("arena_votes", "Votes cast on the battle page")
turned_away = Counter("arena_turned_away", "Prompts refused because this process was full")


def count_call(battle: Battle, attempt: Attempt) -> None:
    reply = attempt.reply
    calls.labels(reply.status).inc()
    if reply.first_token_seconds is not None:
        first_tokens.observe(reply.first_token_seconds)
    details = {"status": reply.status, "seconds": reply.total_seconds, "tokens": reply.output_tokens}
    log.info("call", extra={"arena": battle.arena.slug, "contestant": attempt.contestant.name, **details})


def count_vote(battle: Battle) -> None:
    votes.inc()
    log.info("vote", extra={"arena": battle.arena.slug})
