"""The HTTP client that both SDKs are given."""

import httpx2

from arena.providers.calls import Server

# The SDKs read keys, organisations and extra headers from the environment, and would send them to any
# address. So they get a stand-in for the key, and only these of their headers leave.
STAND_IN_KEY = "unused"
PLAIN_HEADERS = {"accept", "accept-encoding", "anthropic-version", "content-length", "content-type", "host"}


def http_client(server: Server, key_headers: dict[str, str]) -> httpx2.AsyncClient:
    async def set_headers(request: httpx2.Request) -> None:
        for name in set(request.headers) - PLAIN_HEADERS:
            del request.headers[name]
        request.headers["user-agent"] = "pairwise-arena"
        if server.key:
            request.headers.update(key_headers)

    return httpx2.AsyncClient(
        event_hooks={"request": [set_headers]},
        # A redirect would take the key to an address that no admin named.
        follow_redirects=False,
        timeout=httpx2.Timeout(server.timeout, connect=min(server.timeout / 2, 10)),
        limits=httpx2.Limits(max_connections=None),
        # A proxy from the environment cannot reach this machine's own servers.
        trust_env=httpx2.URL(server.url).host not in ("localhost", "127.0.0.1", "::1"),
    )
