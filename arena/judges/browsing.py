"""A judge's explanations, with the two orders of each comparison side by side."""

from typing import Any

from django.db.models import Case as Choice
from django.db.models import Exists, F, IntegerField, OuterRef, Q, QuerySet, When

from arena.battles.models import Vote
from arena.judges.cases import Case, Order
from arena.judges.models import Judge, Verdict

FILTERS = {"": "All", "split": "Orders disagree", "failed": "Failed"}


def comparisons(judge: Judge, only: str) -> QuerySet[Verdict]:
    """One verdict for each, the newest first."""
    other = judge.verdicts.filter(
        prompt=OuterRef("prompt"), model_a=OuterRef("model_b"), model_b=OuterRef("model_a")
    )
    rows = judge.verdicts.filter(Q(model_a__lt=F("model_b")) | ~Exists(other))
    if only == "failed":
        rows = rows.filter(Q(winner=None) | Exists(other.filter(winner=None)))
    elif only == "split":
        # In the other order, the same ruling has the other number.
        same = When(winner=Verdict.Winner.TIE, then=F("winner"))
        rows = rows.exclude(winner=None).annotate(
            turned=Choice(same, default=1 - F("winner"), output_field=IntegerField())
        )
        rows = rows.filter(Exists(other.exclude(winner=None).exclude(winner=OuterRef("turned"))))
    return rows.select_related("model_a", "model_b").order_by("-pk")


def shown(verdict: Verdict) -> dict[str, Any]:
    case = Case.of(Order(verdict.prompt_id, verdict.model_a_id, verdict.model_b_id))
    pair = [verdict.model_a_id, verdict.model_b_id]
    same_pair = {"model_a__in": pair, "model_b__in": pair}
    both = Verdict.objects.filter(judge=verdict.judge_id, prompt=case.prompt, **same_pair)
    orders = [
        (each, choice(each)) for each in both.select_related("model_a", "model_b").order_by("model_a_id")
    ]
    choices = {said for _, said in orders}
    votes = case.prompt.arena.votes.counted().filter(**same_pair).select_related("model_a", "model_b")
    votes = votes.filter(battle__prompt=case.prompt)
    return {
        "verdict": verdict,
        "case": case,
        "orders": orders,
        "ruling": None
        if None in choices or len(orders) < 2
        else choices.pop()
        if len(choices) == 1
        else "Tie",
        "is_split": len({said for _, said in orders if said}) > 1,
        "people": [choice(vote) for vote in votes[:20]],
    }


def choice(row: Verdict | Vote) -> str | None:
    return None if row.winner is None else [row.model_a.name, row.model_b.name, "Tie", "Tie"][row.winner]
