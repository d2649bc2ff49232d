"""Pages read stored reports. The worker makes a new one when a page finds its own out of date."""

from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from arena import queues
from arena.catalog.models import Arena
from arena.judges.models import Judge, Report, Verdict
from arena.leaderboards.freshness import revision_of

# After this, a request is taken to have been lost in a crash.
PATIENCE = timedelta(minutes=1)


def jurors(arena: Arena) -> list[Judge]:
    sitting = arena.judges.filter(on_jury=True, superseded=False)
    return [judge for judge in sitting if judge.verdicts.exclude(winner=None).exists()]


def members(report: Report) -> list[Judge]:
    return [report.judge] if report.judge else jurors(report.arena)


def inputs_of(report: Report) -> dict[str, Any]:
    judges = members(report)
    return {
        "revision": revision_of(report.arena_id),
        "judges": [judge.pk for judge in judges],
        "verdicts": Verdict.objects.filter(judge__in=judges).count(),
        "names": list(report.arena.contestants.order_by("pk").values_list("name", flat=True)),
    }


def latest(arena: Arena, judge: Judge | None) -> tuple[dict[str, Any], bool]:
    """The report's data, and whether newer data is on its way."""
    report, _ = Report.objects.get_or_create(arena=arena, judge=judge)
    inputs = inputs_of(report)
    if not inputs["verdicts"] or report.inputs == inputs:
        return report.data if inputs["verdicts"] else {}, False
    idle = Q(requested=None) | Q(requested__lt=timezone.now() - PATIENCE)
    if Report.objects.filter(idle, pk=report.pk).update(requested=timezone.now()):
        make_report(report.pk)
    return report.data, True


@queues.task(queues.quick)
def make_report(report_id: int) -> None:
    from arena.judges.assessing import assess

    this = Report.objects.filter(pk=report_id)
    if report := this.first():
        inputs = inputs_of(report)
        this.update(data=assess(report.arena, members(report)).to_dict(), inputs=inputs, requested=None)
