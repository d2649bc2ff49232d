"""Rate limits. Check them under `lock`, and they hold for concurrent requests."""

from datetime import timedelta
from math import ceil

from django.db.models import Min
from django.utils import timezone

from arena.battles.models import Turn, Voter
from arena.battles.refusals import Refusal
from arena.catalog.models import Arena

HOUR = timedelta(hours=1)
# How long a battle takes follow-ups, and so how far back the count of turns must look.
FOLLOW_UP_TIME = timedelta(hours=12)
# Recorded answers cost nothing, so their limit only has to stop scripts.
RECORDED_ALLOWANCE = 20


def lock(arena_id: int) -> Arena:
    """Until the transaction ends. On SQLite every transaction has the whole database to itself anyway."""
    return Arena.objects.select_for_update(no_key=True).get(pk=arena_id)


def check_rate(arena: Arena, voter: Voter, address: str, *, typed: bool) -> None:
    now = timezone.now()
    battles = {"battle__created__gt": now - HOUR - FOLLOW_UP_TIME, "battle__prompt__typed": typed}
    recent = Turn.objects.filter(created__gt=now - HOUR, **battles)
    limits = [("You have", recent.filter(battle__voter=voter), arena.voter_hourly_prompts)]
    if address and voter.kind != Voter.Kind.INVITED:
        from_address = recent.filter(battle__arena=arena, battle__address=address)
        limits.append(("Your network has", from_address, arena.address_hourly_prompts))
    for who, turns, limit in limits:
        limit *= 1 if typed else RECORDED_ALLOWANCE
        if turns.count() >= limit:
            oldest = turns.aggregate(oldest=Min("created", default=now))["oldest"]
            minutes = ceil((oldest + HOUR - now).total_seconds() / 60)
            raise Refusal(
                f"{who} reached this arena's limit of {limit} prompts an hour. Try again in {minutes} min."
            )
