from contextlib import suppress

from django.utils import timezone

from arena import queues
from arena.battles.jobs import AlreadyRunning
from arena.judges import running
from arena.judges.models import Run
from arena.judges.reports import make_report

__all__ = ["make_report", "resume_runs", "run_judge"]


@queues.task(queues.slow)
def run_judge(run_id: int) -> None:
    if request := Run.objects.filter(pk=run_id).first():
        with suppress(AlreadyRunning):
            running.run(request)


@queues.sweep
def resume_runs() -> None:
    for run_id in Run.objects.filter(lease_until__lt=timezone.now()).values_list("pk", flat=True):
        run_judge(run_id)
