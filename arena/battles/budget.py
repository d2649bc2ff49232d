"""An arena's daily budget. Check it under `limits.lock`, and it holds for concurrent requests."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from django.db.models import F, QuerySet, Sum
from django.utils import timezone

from arena import prepared
from arena.battles.answers import Attempt
from arena.battles.models import Battle, Spending
from arena.battles.refusals import Refusal
from arena.catalog.models import Arena
from arena.catalog.models.contestant import Priced
from arena.providers.calls import Call
from arena.providers.replies import Reply

# For a call whose tokens the server did not count. English has about four.
BYTES_A_TOKEN = 3


class Amount(NamedTuple):
    tokens: int = 0
    dollars: float = 0.0


def most_used(calls: Iterable[tuple[Priced, Call]]) -> Amount:
    each = [
        (call.size + call.max_tokens, model.cost(call.size, call.max_tokens) or 0) for model, call in calls
    ]
    return Amount(sum(tokens for tokens, _ in each), sum(dollars for _, dollars in each))


def used(model: Priced, reply: Reply) -> Amount:
    written = len((reply.text + reply.reasoning).encode(errors="replace"))
    if reply.total_seconds is None or (reply.status in ("error", "rejected") and not written):
        return Amount()
    input_tokens = reply.input_tokens or reply.call.size // BYTES_A_TOKEN
    output_tokens = reply.output_tokens or min(written // BYTES_A_TOKEN, reply.call.max_tokens)
    return Amount(input_tokens + output_tokens, model.cost(input_tokens, output_tokens) or 0)


def spent_today(arena: Arena) -> Spending:
    return next(iter(spending_on(arena.pk, timezone.now().date())), None) or Spending()


@prepared.select
def spending_on(arena_id: int, day: date) -> QuerySet[Spending]:
    return Spending.objects.filter(arena=arena_id, day=day)


def left_today(arena: Arena) -> Amount:
    spent = spent_today(arena)
    return Amount(arena.daily_tokens - spent.tokens, float(arena.daily_dollars) - spent.dollars)


def require(arena: Arena, amount: Amount, battle_id: UUID | None = None) -> None:
    """Refuses unless this much is left, beside what other battles have reserved."""
    [(held_tokens, held_dollars)] = reserved(arena.pk, timezone.now(), battle_id or uuid4())
    # In this order, so that a battle that finishes in between is counted twice and not missed.
    left = left_today(arena)
    tokens_left, dollars_left = left.tokens - amount.tokens, left.dollars - amount.dollars
    if tokens_left < 0 or dollars_left < 0:
        raise Refusal("This arena has used up today's budget. It starts afresh at midnight UTC. Thank you!")
    if tokens_left < (held_tokens or 0) or dollars_left < (held_dollars or 0):
        raise Refusal("Other battles are using the rest of today's budget. Try again in a minute.")


@prepared.select
def reserved(arena_id: int, now: datetime, but_for: UUID) -> QuerySet[Battle, Any]:
    streaming = Battle.objects.filter(arena=arena_id, status=Battle.Status.STREAMING, lease_until__gt=now)
    return prepared.totals(streaming.exclude(pk=but_for), Sum("reserved_tokens"), Sum("reserved_dollars"))


def reserve(arena: Arena, battle: Battle, attempts: list[Attempt]) -> None:
    """Sets aside the most that the calls can use, on `battle`, which the caller saves."""
    amount = most_used((attempt.contestant, attempt.reply.call) for attempt in attempts)
    require(arena, amount, battle.pk)
    battle.reserved_tokens, battle.reserved_dollars = amount


def charge(arena_id: int, attempts: list[Attempt]) -> None:
    each = [used(attempt.contestant, attempt.reply) for attempt in attempts]
    if tokens := sum(amount.tokens for amount in each):
        spend(arena_id, Amount(tokens, sum(amount.dollars for amount in each)))


def spend(arena_id: int, amount: Amount) -> int:
    """Returns the id of the day's total."""
    day = timezone.now().date()
    today = (spending_on(arena_id, day) or Spending.objects.get_or_create(arena_id=arena_id, day=day))[0]
    adjust(today.pk, *amount)
    return today.pk


@prepared.update
def adjust(spending_id: int, tokens: int, dollars: float) -> prepared.Change:
    changes = {"tokens": F("tokens") + tokens, "dollars": F("dollars") + dollars}
    return prepared.Change(Spending.objects.filter(pk=spending_id), changes)
