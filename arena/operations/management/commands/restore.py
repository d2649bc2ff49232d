from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.db import connection
from django.utils import timezone
from rich.console import Console

from arena.catalog.keys import MissingKey, decrypt
from arena.catalog.models import Endpoint
from arena.management import SiteCommand
from arena.operations import archive

# Django fills these in by itself, so they do not make a site.
AUTOMATIC = {"django_content_type", "auth_permission", *archive.LEFT_OUT}


class Command(SiteCommand):
    help = (
        "Loads a backup into the database that the settings name, SQLite or PostgreSQL, whichever it came "
        "from. Stop the site first."
    )
    migrates_first = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--overwrite", action="store_true", help="replace a site that has data, after backing that up"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        path = options["file"]
        try:
            with Console(stderr=True).status("Checking the backup") as status:
                manifest = archive.check(path)
                if has_data():
                    self.set_aside(allowed=options["overwrite"])
                archive.load(path, manifest, lambda table: status.update(f"Restoring {table}"))
        except OSError as error:
            raise CommandError(f"Cannot use {error.filename or path}: {error.strerror}.") from None
        except archive.BadArchive as error:
            raise CommandError(error) from None
        rows = manifest["rows"]
        self.stdout.write(f"Restored {rows['catalog_arena']:,} arenas and {rows['battles_vote']:,} votes.")
        for endpoint in Endpoint.objects.filter(local_model="").exclude(encrypted_key=""):
            try:
                decrypt(endpoint.encrypted_key)
            except MissingKey:
                self.note(
                    f"The key for {endpoint} needs the old site's secret. Use that, or type the key again."
                )

    def set_aside(self, *, allowed: bool) -> None:
        if not allowed:
            database = f"{connection.display_name} database {connection.settings_dict['NAME']}"
            raise CommandError(f"The {database} has data. To replace it, add --overwrite.")
        path = settings.DATA_DIR / f"before-restore-{timezone.now():%Y%m%d-%H%M%S-%f}.zip"
        archive.write(path, lambda _: None)
        self.note(f"What was here is kept in {path}")


def has_data() -> bool:
    tables = archive.tables(archive.known(archive.applied_migrations()))
    return any(model._base_manager.exists() for table, model in tables.items() if table not in AUTOMATIC)
