"""A voter's right to have what they typed deleted."""

from django.db import transaction

from arena.battles import live
from arena.battles.models import Answer, Battle, Feedback, Turn, Voter
from arena.battles.refusals import Refusal
from arena.catalog.models import Prompt
from arena.judges.erasing import withdraw

ERASED = "[erased by the voter]"


@transaction.atomic
def erase_text(voter: Voter) -> None:
    """Their votes stay, with their counts and timings. The answers go, since they echo the prompt."""
    Voter.objects.select_for_update(no_key=True).values("pk").get(pk=voter.pk)
    typed = voter.battles.filter(prompt__typed=True)
    live.end_expired(typed)
    if typed.filter(status=Battle.Status.STREAMING).exists():
        raise Refusal("One of your battles is still being answered. Stop it or let it finish, then erase.")
    prompts = Prompt.objects.filter(pk__in=typed.values("prompt"))
    Answer.objects.filter(prompt__in=prompts).update(text=ERASED, reasoning="", error="")
    prompts.update(messages=[{"role": "user", "content": ERASED}])
    withdraw(prompts)
    Turn.objects.filter(battle__in=typed).update(question=ERASED)
    Feedback.objects.filter(battle__voter=voter).update(comment="")
    typed.filter(status=Battle.Status.READY).update(status=Battle.Status.SKIPPED)
    typed.update(shown=[])
