"""The site's own settings, on a throwaway data folder."""

import atexit
import os
import shutil
import tempfile

os.environ["ARENA_DATA_DIR"] = tempfile.mkdtemp(prefix="arena-test-")
atexit.register(shutil.rmtree, os.environ["ARENA_DATA_DIR"], ignore_errors=True)
os.environ.pop("ARENA_URL", None)
# Playwright keeps an event loop in the test's thread, which Django would take for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

from arena.settings import *  # noqa: E402, F403

if "init_command" in (options := DATABASES["default"]["OPTIONS"]):  # noqa: F405
    # No test needs its database to outlast a power cut.
    options["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
