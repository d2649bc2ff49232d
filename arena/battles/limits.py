"""Rate limits and the daily budget. Check them under `lock`, and they hold for concurrent requests."""

from datetime import timedelta
from math import ceil

from django.db.models import F, Sum
from django.utils import timezone

from arena.battles.answers import Attempt
from arena.battles.models import Battle, Spending, Turn, Voter
from arena.battles.refusals import Refusal
from arena.catalog.models import Arena

HOUR = timedelta(hours=1)
# Recorded answers cost nothing, so their limit only has to stop scripts.
RECORDED_ALLOWANCE = 20
# For a call whose tokens the server did not count. English has about four.
BYTES_A_TOKEN = 3


def lock(arena_id: int) -> Arena:
    """Until the transaction ends. On SQLite every transaction has the whole database to itself anyway."""
    return Arena.objects.select_for_update(no_key=True).get(pk=arena_id)


def check_rate(arena: Arena, voter: Voter, address: str, *, typed: bool) -> None:
    now = timezone.now()
    recent = Turn.objects.filter(created__gt=now - HOUR, battle__prompt__typed=typed)
    limits = [("You have", recent.filter(battle__voter=voter), arena.voter_hourly_prompts)]
    if address and voter.kind != Voter.Kind.INVITED:
        from_address = recent.filter(battle__arena=arena, battle__address=address)
        limits.append(("Your network has", from_address, arena.address_hourly_prompts))
    for who, turns, limit in limits:
        limit *= 1 if typed else RECORDED_ALLOWANCE
        times = list(turns.order_by("-created").values_list("created", flat=True)[:limit])
        if len(times) >= limit:
            minutes = ceil((min(times, default=now) + HOUR - now).total_seconds() / 60)
            raise Refusal(
                f"{who} reached this arena's limit of {limit} prompts an hour. Try again in {minutes} min."
            )


def reserve(arena: Arena, battle: Battle, attempts: list[Attempt]) -> None:
    """Sets aside the most that the calls can use, on `battle`, which the caller saves."""
    calls = [(attempt.contestant, attempt.reply.call) for attempt in attempts]
    tokens = sum(call.size + call.max_tokens for _, call in calls)
    dollars = sum(contestant.cost(call.size, call.max_tokens) or 0 for contestant, call in calls)
    streaming = arena.battles.filter(status=Battle.Status.STREAMING, lease_until__gt=timezone.now())
    held = streaming.exclude(pk=battle.pk).aggregate(
        tokens=Sum("reserved_tokens", default=0), dollars=Sum("reserved_dollars", default=0.0)
    )
    spent = spent_today(arena)
    tokens_left = arena.daily_tokens - spent.tokens - tokens
    dollars_left = float(arena.daily_dollars) - spent.dollars - dollars
    if tokens_left < 0 or dollars_left < 0:
        raise Refusal("This arena has used up today's budget. It starts afresh at midnight UTC. Thank you!")
    if tokens_left < held["tokens"] or dollars_left < held["dollars"]:
        raise Refusal("Other battles are using the rest of today's budget. Try again in a minute.")
    battle.reserved_tokens, battle.reserved_dollars = tokens, dollars


def spent_today(arena: Arena) -> Spending:
    return arena.spending.filter(day=timezone.now().date()).first() or Spending()


def charge(attempt: Attempt) -> None:
    contestant, reply = attempt.contestant, attempt.reply
    written = len((reply.text + reply.reasoning).encode(errors="replace"))
    if reply.total_seconds is None or (reply.status in ("error", "rejected") and not written):
        return
    input_tokens = reply.input_tokens or reply.call.size // BYTES_A_TOKEN
    output_tokens = reply.output_tokens or min(written // BYTES_A_TOKEN, reply.call.max_tokens)
    today, _ = Spending.objects.get_or_create(arena_id=contestant.arena_id, day=timezone.now().date())
    Spending.objects.filter(pk=today.pk).update(
        tokens=F("tokens") + input_tokens + output_tokens,
        dollars=F("dollars") + (contestant.cost(input_tokens, output_tokens) or 0),
    )
