"""Setting a case's votes aside, and counting them again."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from arena.battles.models import Revision, Vote, Voter
from arena.battles.models.vote import VoteQuerySet
from arena.catalog.models import Arena
from arena.screening.models import Case

IDS_A_QUERY = 10_000
# The votes that screening looks at: those that count, and those that it set aside itself.
OPEN_TO_SCREENING = ("", Vote.Excluded.SCREENED, Vote.Excluded.FLOOD)


@dataclass(frozen=True)
class Suspicion:
    """What one screening has to say about a case."""

    kind: str
    key: str
    reason: str
    members: list[int]
    votes: int
    set_aside: bool


def votes_of(kind: str, members: list[int]) -> Iterator[VoteQuerySet]:
    """In batches, since databases limit a query's parameters."""
    for start in range(0, len(members), IDS_A_QUERY):
        among = {"pk__in" if kind == Case.Kind.FLOOD else "voter__in": members[start : start + IDS_A_QUERY]}
        yield Vote.objects.visible().filter(excluded__in=OPEN_TO_SCREENING, **among)


@transaction.atomic
def decide(case_id: int, *, set_aside: bool) -> None:
    """An admin's decision. It also holds for the votes that the case gains later."""
    if case := Case.objects.select_for_update().filter(pk=case_id).first():
        case.set_aside, case.decided = set_aside, timezone.now()
        case.save(update_fields=["set_aside", "decided"])
        mark(case, case.members, set_aside=set_aside)


@transaction.atomic
def record(arena: Arena, suspicion: Suspicion) -> None:
    named = {"kind": suspicion.kind, "key": suspicion.key}
    case = arena.cases.select_for_update().filter(**named).first() or Case(arena=arena, members=[], **named)
    if case.decided:
        case.members = sorted({*case.members, *suspicion.members})
    else:
        mark(case, sorted({*case.members} - {*suspicion.members}), set_aside=False)
        case.members, case.set_aside = suspicion.members, suspicion.set_aside
    case.reason, case.votes = suspicion.reason, suspicion.votes
    case.save()
    mark(case, case.members, set_aside=case.set_aside)


@transaction.atomic
def drop(case_id: int) -> None:
    """For a suspicion that later votes have cleared."""
    if case := Case.objects.select_for_update().filter(pk=case_id, decided=None).first():
        mark(case, case.members, set_aside=False)
        case.delete()


def mark(case: Case, members: list[int], *, set_aside: bool) -> None:
    is_flood = case.kind == Case.Kind.FLOOD
    reason = Vote.Excluded.FLOOD if is_flood else Vote.Excluded.SCREENED
    before, after = ("", reason) if set_aside else (reason, "")
    if not is_flood:
        Voter.objects.filter(pk__in=members, set_aside=not set_aside).update(set_aside=set_aside)
    batches = votes_of(case.kind, members)
    if sum(votes.filter(excluded=before, reviewed=False).update(excluded=after) for votes in batches):
        Revision.advance(case.arena_id)
