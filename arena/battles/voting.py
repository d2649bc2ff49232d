"""Casting a vote, or skipping it."""

import json
from time import time

from django.core.exceptions import ValidationError
from django.db import transaction

from arena.battles import queue
from arena.battles.identity import gives_itself_away
from arena.battles.models import Battle, Revision, Turn, Vote, Voter
from arena.battles.refusals import Refusal, check_open
from arena.battles.style import style_differences
from arena.battles.visitors import Visitor
from arena.catalog.models import Arena


class NoSuchBattle(Refusal):
    def __init__(self) -> None:
        super().__init__("There is no such battle, or it is someone else's.")


def own_battle(arena: Arena, visitor: Visitor, battle_id: object, *, lock: bool = False) -> Battle:
    """The only way to a battle for a visitor. Staff get no exception, since they vote too."""
    voter = visitor.find_voter(arena)
    if voter is None:
        raise NoSuchBattle
    if lock:
        # The voter and not the battle: two of their battles may hold the same answers.
        Voter.objects.select_for_update(no_key=True).values("pk").get(pk=voter.pk)
    try:
        battle = voter.battles.select_related("prompt", "model_a", "model_b").get(pk=str(battle_id))
    except (Battle.DoesNotExist, ValidationError):
        raise NoSuchBattle from None
    battle.arena = arena
    return battle


@transaction.atomic
def cast(arena: Arena, visitor: Visitor, battle_id: object, winner: Vote.Winner) -> Battle:
    """A repeat of the request changes nothing: the first vote stands."""
    battle = own_battle(arena, visitor, battle_id, lock=True)
    if battle.status == Battle.Status.VOTED:
        return battle
    check_open(arena)
    if battle.status == Battle.Status.STREAMING:
        raise Refusal("Wait for both answers, or stop them, before you vote.")
    if battle.status != Battle.Status.READY:
        raise Refusal("This battle ended without a vote. Start another.")
    turns = battle.answered_turns()
    comparison, excluded = comparison_of(battle, turns), ""
    if battle.voter.votes.exclude(comparison="").filter(comparison=comparison).exists():
        comparison, excluded = "", Vote.Excluded.REPEAT
    elif any(
        gives_itself_away(side, turn.answers[at].text)
        for at, side in enumerate(battle.sides)
        for turn in turns
    ):
        excluded = Vote.Excluded.IDENTITY
    Vote.objects.create(
        arena=arena,
        battle=battle,
        voter=battle.voter,
        model_a=battle.model_a,
        model_b=battle.model_b,
        winner=winner,
        question_id=battle.prompt.key,
        category=battle.prompt.category,
        language=battle.prompt.language,
        turn=len(turns),
        tstamp=round(time(), 3),
        comparison=comparison,
        excluded=excluded,
        **style_differences(*([turn.answers[side].style for turn in turns] for side in (0, 1))),
    )
    end(battle, Battle.Status.VOTED)
    Revision.advance(arena.pk)
    return battle


@transaction.atomic
def skip(arena: Arena, visitor: Visitor, battle_id: object) -> Battle:
    """The names of a skipped battle are never shown."""
    battle = own_battle(arena, visitor, battle_id, lock=True)
    if battle.status in (Battle.Status.STREAMING, Battle.Status.READY):
        end(battle, Battle.Status.SKIPPED)
    return battle


def end(battle: Battle, status: Battle.Status) -> None:
    battle.status, battle.message, battle.shown = status, "", []
    battle.save(update_fields=["status", "message", "shown"])
    if not battle.prompt_finished:
        battle.prompt_finished = not queue.pairs_left(battle.voter, battle.prompt)


def comparison_of(battle: Battle, turns: list[Turn]) -> str:
    """The same whichever side each answer was on."""
    sides = sorted(
        [side.pk, *(turn.answers[at].text for turn in turns)] for at, side in enumerate(battle.sides)
    )
    return battle.arena.pseudonym(json.dumps([battle.prompt.key, sides]))
