import signal
import socket
import sys
from contextlib import ExitStack
from io import StringIO

import uvicorn
from django.conf import settings
from django.core.management import call_command
from django.core.management.base import SystemCheckError
from django.db import OperationalError, connection

from arena.accounts.links import first_admin, new_link
from arena.database import migrate
from arena.serving import starter
from arena.serving.children import Child

MAX_SOCKET_MESSAGE_BYTES = 1_000_000


def serve(listener: socket.socket, *, local_models: bool, worker: bool) -> None:
    try:
        call_command("check", stdout=StringIO())
        migrate()
    except (SystemCheckError, OperationalError) as error:
        raise SystemExit(str(error)) from None
    # uvicorn shuts down and then raises the signal again, which must unwind through the exit stack.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as running:
        if worker:
            running.enter_context(Child("worker", "arena.cli", ["worker"]))
        if local_models:
            running.enter_context(starter.local_models())
        announce()
        connection.close()
        uvicorn.Server(server_config()).run([listener])


def server_config() -> uvicorn.Config:
    return uvicorn.Config(
        "arena.asgi:application",
        lifespan="off",
        # Its logs hold raw addresses and the tokens of links.
        access_log=False,
        log_config=None,
        # By default, anything on this machine could claim to speak for any address.
        proxy_headers=bool(settings.TRUSTED_PROXIES),
        forwarded_allow_ips=settings.TRUSTED_PROXIES,
        server_header=False,
        ws_max_size=MAX_SOCKET_MESSAGE_BYTES,
        timeout_graceful_shutdown=5,
    )


def announce() -> None:
    print(f"Pairwise Arena is at {settings.SITE_URL}")
    print(f"Its data is in {settings.DATA_DIR}. Ctrl-C stops it.")
    if not first_admin():
        print(f"Create the first admin here (the link works once, within an hour):\n  {new_link(None)}")
    sys.stdout.flush()
