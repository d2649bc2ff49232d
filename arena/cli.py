"""The `arena` command."""

import os
import sys
from importlib import import_module

# Each is a module of arena.commands with `main(arguments)`. The other commands are Django's kind.
FILE_COMMANDS = ("rank", "evaluate")


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else "help"
    if name in FILE_COMMANDS:
        import_module(f"arena.commands.{name}").main(sys.argv[2:])
        return
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "arena.settings")
