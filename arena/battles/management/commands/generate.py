from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import CommandError
from django.db import transaction
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from arena.battles.generation import Tally, generate
from arena.battles.jobs import LEASE, AlreadyRunning
from arena.battles.uploads import store_prompt_set
from arena.catalog.arenas import creation_note, no_such_arena
from arena.catalog.models import Arena
from arena.catalog.prompt_files import read_prompt_files
from arena.management import SiteCommand
from ratings import RatingsError
from ratings.results import counted


class Command(SiteCommand):
    help = (
        "Records each live contestant's answers to the arena's prompt set, for voters to compare without "
        "waiting. Run it again to go on where it stopped."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "files", metavar="FILE", nargs="*", type=Path, help="prompts, or recorded answers, to add first"
        )
        parser.add_argument("--arena", metavar="SLUG", default="main", help="default: main")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["files"]:
            self.add_files(options["arena"], options["files"])
        if not (arena := Arena.objects.filter(slug=options["arena"]).first()):
            raise CommandError(no_such_arena(options["arena"]))
        if not arena.prompts.filter(typed=False).exists():
            raise CommandError(f"The arena {options['arena']} has no prompt set. Name a file of prompts.")
        if arena.contestants.live().exists():
            self.record(arena)
        elif not options["files"]:
            raise CommandError("No contestant has a running model. Add some with `arena connect`.")

    def add_files(self, slug: str, files: list[Path]) -> None:
        try:
            uploaded, created = read_prompt_files(files), creation_note(slug)
            with transaction.atomic():
                added = store_prompt_set(Arena.named(slug), uploaded)
        except RatingsError as error:
            raise CommandError(error) from None
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        if created:
            self.note(created)
        self.stdout.write(f"Added {counted(added.prompts, 'prompt')} and {counted(added.answers, 'answer')}.")

    def record(self, arena: Arena) -> None:
        with Progress(
            *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)
        ) as bars:
            bar = bars.add_task("Answers")

            def show(tally: Tally) -> None:
                bars.update(bar, total=tally.total, completed=tally.recorded)

            try:
                tally = generate(arena, show)
            except AlreadyRunning:
                raise CommandError(
                    f"Another run is recording these answers. If it was killed, wait {LEASE.seconds} s."
                ) from None
        self.stdout.write(f"Recorded {counted(tally.recorded, 'answer')}.")
        if tally.recorded < tally.total:
            problems = "".join(f"\n{name}: {reason}" for name, reason in tally.problems.items())
            raise CommandError(
                f"{tally.total - tally.recorded:,} are missing. Run it again for them.{problems}"
            )
