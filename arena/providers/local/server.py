"""Serves one GGUF file over the OpenAI protocol on loopback, in a process of its own."""

import json
import secrets
import sys
from pathlib import Path
from threading import Event

import psutil
import xllamacpp

CONTEXT_TOKENS = 8192
SLOTS = 4


def main() -> None:
    path = Path(sys.argv[1])
    # Without a key, any web page that the user opens could call it.
    key = secrets.token_urlsafe(24)
    options = xllamacpp.CommonParams()
    options.model.path = str(path)
    options.model_alias = {path.stem}
    options.hostnames = ["127.0.0.1"]
    options.port = 0
    options.api_keys = [key]
    options.ui = False
    options.n_ctx, options.n_parallel, options.kv_unified = CONTEXT_TOKENS, SLOTS, True
    # Its default would keep up to 8 GB of past prompts.
    options.cache_ram_mib = 0
    options.verbosity = 1
    # Two models answer at once.
    threads = max((psutil.cpu_count(logical=False) or 2) // 2, 1)
    options.cpuparams.n_threads = options.cpuparams_batch.n_threads = min(threads, 4)
    server = xllamacpp.Server(options)
    print(json.dumps({"url": f"{server.listening_address}/v1", "key": key, "slots": SLOTS}), flush=True)
    Event().wait()
