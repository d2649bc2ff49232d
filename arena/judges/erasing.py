from django.db.models import QuerySet

from arena.catalog.models import Prompt
from arena.judges.models import Verdict


def withdraw(prompts: QuerySet[Prompt]) -> None:
    """No judge will see these typed prompts again, and the explanations, which may quote them, are erased."""
    prompts.update(providers=[])
    Verdict.objects.filter(prompt__in=prompts).update(explanation="")
