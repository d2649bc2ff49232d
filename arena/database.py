"""Using the database from async code, and bringing it up to date."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.management import call_command
from django.db import close_old_connections, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

P = ParamSpec("P")
T = TypeVar("T")

# By default all sockets share one thread, and one wait for the database would stall them all.
executor = ThreadPoolExecutor(max_workers=4, thread_name_prefix="database")


async def in_database(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs a whole unit of database work off the event loop."""

    def run() -> T:
        try:
            return work(*args, **kwargs)
        finally:
            close_old_connections()

    return await sync_to_async(run, thread_sensitive=False, executor=executor)()


def migrate() -> None:
    with FileLock(settings.DATA_DIR / "migrate.lock"):
        migrations = MigrationExecutor(connection)
        if migrations.migration_plan(migrations.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and no database takes half of a surrogate pair."""
    return text.replace("\0", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
