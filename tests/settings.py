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

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
