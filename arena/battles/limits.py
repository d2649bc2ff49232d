"""Rate limits. Check them under `lock`, and they hold for concurrent requests."""

from datetime import datetime, timedelta
from math import ceil
from typing import Any

from django.db.models import Count, Min, QuerySet
from django.utils import timezone

from arena import prepared
from arena.battles.models import Turn, Voter
from arena.battles.refusals import Refusal
from arena.catalog.models import Arena

Total = tuple[int, datetime | None]  # how many turns, and the time of the oldest

HOUR = timedelta(hours=1)
# How long a battle takes follow-ups, and so how far back the count of turns must look.
FOLLOW_UP_TIME = timedelta(hours=12)
# Recorded answers cost nothing, so their limit only has to stop scripts.
RECORDED_ALLOWANCE = 20


def lock(arena_id: int) -> Arena:
    """Until the transaction ends. On SQLite every transaction has the whole database to itself anyway."""
    if not (arenas := locked_arenas(arena_id)):
        raise Arena.DoesNotExist
    return arenas[0]


@prepared.select
def locked_arenas(id: int) -> QuerySet[Arena]:
    return Arena.objects.select_for_update(no_key=True).filter(pk=id)


def check_rate(arena: Arena, voter: Voter, address: str, *, typed: bool) -> None:
    since = timezone.now() - HOUR
    recent = (typed, since, since - FOLLOW_UP_TIME)
    check_turns("You have", turns_of_voter(voter.pk, *recent), arena.voter_hourly_prompts, typed)
    if address and voter.kind != Voter.Kind.INVITED:
        turns = turns_from_address(arena.pk, address, *recent)
        check_turns("Your network has", turns, arena.address_hourly_prompts, typed)


def check_turns(who: str, totals: list[Total], limit: int, typed: bool) -> None:
    limit *= 1 if typed else RECORDED_ALLOWANCE
    [(count, oldest)] = totals
    if count >= limit:
        wait = HOUR - (timezone.now() - oldest) if oldest else HOUR
        minutes = ceil(wait.total_seconds() / 60)
        raise Refusal(
            f"{who} reached this arena's limit of {limit} prompts an hour. Try again in {minutes} min."
        )


@prepared.select
def turns_of_voter(voter_id: int, *recent: Any) -> QuerySet[Turn, Total]:
    return total(Turn.objects.filter(battle__voter=voter_id), *recent)


@prepared.select
def turns_from_address(arena_id: int, address: str, *recent: Any) -> QuerySet[Turn, Total]:
    return total(Turn.objects.filter(battle__arena=arena_id, battle__address=address), *recent)


def total(turns: QuerySet[Turn], typed: bool, since: datetime, begun: datetime) -> QuerySet[Turn, Total]:
    recent = turns.filter(created__gt=since, battle__created__gt=begun, battle__prompt__typed=typed)
    return prepared.totals(recent, Count("pk"), Min("created"))
