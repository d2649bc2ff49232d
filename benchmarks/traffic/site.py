"""The `arena` command for the load run: the real site, with a bare view beside it and one known pace."""

import json
import os
import subprocess
import sys
from typing import Any

from tests.services import ARENA

# The site draws this anew for each turn. To tell its delay from its pacing, we must know it.
SHARE = 0.7
COMMAND = [sys.executable, "-m", __spec__.name]

SET_UP = """
from arena.catalog.models import Arena, Endpoint
no_limit = dict.fromkeys(["daily_tokens", "voter_hourly_prompts", "address_hourly_prompts"], 2_000_000_000)
public = dict(access="open", board_is_public=True)
arena = Arena.objects.create(slug="load", name="Load", simulated=True, **public, **no_limit)
endpoint = Endpoint.objects.create(name="Scripted", url={url!r}, max_concurrent=10_000, timeout={timeout})
for number in range(8):
    arena.contestants.create(name=f"model-{{number}}", model=f"model-{{number}}", endpoint=endpoint)
"""


def in_shell(variables: dict[str, str], code: str) -> Any:
    """Runs code on the site's database, and returns what it prints as JSON."""
    command = [*ARENA, "shell", "--no-imports", "--command", code]
    return json.loads(subprocess.check_output(command, env=variables) or "null")


def set_up(variables: dict[str, str], models_url: str, timeout: float = 90) -> None:
    in_shell(variables, SET_UP.format(url=models_url, timeout=timeout))


def add_bare_view() -> None:
    from django.db import connection, models
    from django.http import HttpRequest, HttpResponse
    from django.urls import path

    from arena import urls

    class BareRow(models.Model):  # noqa: DJ008
        winner = models.CharField(max_length=10)

        class Meta:
            app_label = "arena"

    def insert_one_row(request: HttpRequest) -> HttpResponse:
        BareRow.objects.create(winner=request.POST["winner"])
        return HttpResponse()

    with connection.schema_editor() as editor:
        editor.create_model(BareRow)
    urls.urlpatterns[:0] = [path("bare/", insert_one_row), path("bare/stock/", insert_one_row)]


def add_stock_handler() -> None:
    """Serves /bare/stock/ through Django's middleware as `startproject` lists it, and none of ours."""
    from django.conf import settings
    from django.core.handlers.asgi import ASGIHandler
    from django.test import override_settings

    from arena.asgi import application

    with override_settings(MIDDLEWARE=[name for name in settings.MIDDLEWARE if name.startswith("django.")]):
        stock = ASGIHandler()
    ours = application.application_mapping["http"]

    async def either(scope: Any, receive: Any, send: Any) -> None:
        await (stock if scope["path"] == "/bare/stock/" else ours)(scope, receive, send)

    application.application_mapping["http"] = either


if __name__ == "__main__":
    import django

    from arena.battles import pacing
    from arena.cli import main

    os.environ["DJANGO_SETTINGS_MODULE"] = "arena.settings"
    django.setup()
    add_bare_view()
    add_stock_handler()
    pacing.SHARES = (SHARE, SHARE)
    main()
