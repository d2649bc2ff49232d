"""Why a call failed, and whose fault that is."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from time import time
from typing import Literal

import httpx2

# Servers have no common code for these, so their words decide.
ABOUT_THE_PROMPT = re.compile(
    r"context.(length|size|window)|(?<!took )too (long|large)|maximum.{0,30}length|token count.{0,40}exceeds"
    r"|content.(filter|policy|management)|moderation|flagged",
    re.IGNORECASE,
)
ABOUT_THE_ACCOUNT = re.compile(r"api.key|credit balance|billing|usage limits", re.IGNORECASE)


@dataclass(eq=False)
class Failure(Exception):
    """`status` is an answer's status. `blame` says what deserves a rest; `reason` is for admins alone."""

    status: Literal["cut_off", "timeout", "error", "rejected", "busy"]
    blame: Literal["endpoint", "model", "contestant", "nobody"]
    reason: str
    retry_after: float | None = None

    def __str__(self) -> str:
        return self.reason


def explain(error: Exception, parameters: Iterable[str], key: str) -> Failure:
    """Turns an error of either SDK into a Failure. Both wrap httpx2, and name their attributes alike."""
    from aiohttp import ClientConnectorError, ConnectionTimeoutError

    said = str(error).replace(key, "[key]") if key else str(error)
    # Servers also quote a key with its middle starred out.
    said = re.sub(r"[\w-]+\*{3,}[\w-]*", "[key]", said[:500])
    cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__
    response = getattr(error, "response", None)
    # The transport gives a refused and a dropped connection one name, so look at aiohttp's own error.
    if cause and isinstance(cause.__cause__, ClientConnectorError | ConnectionTimeoutError):
        return Failure("error", "endpoint", f"Could not connect: {str(cause) or 'no answer'}")
    if isinstance(error, TimeoutError):
        return Failure("timeout", "model", "The server went silent for longer than the time-out.")
    if isinstance(cause, httpx2.TransportError):
        return Failure("cut_off", "model", "The connection broke before the answer ended.")
    if ABOUT_THE_PROMPT.search(said):
        return Failure("rejected", "nobody", said)
    if not isinstance(response, httpx2.Response) or response.is_success:
        return Failure("error", "model", f"The reply was not a proper answer: {said}")
    if response.is_redirect:
        return Failure("error", "endpoint", "The server redirects elsewhere. Give its final address.")
    # Gemini and Groq speak of billing at every passing rate limit. OpenAI has a code for an empty account.
    is_rate_limit = response.status_code == 429 and "insufficient_quota" not in str(error)
    if response.status_code in (401, 402) or (ABOUT_THE_ACCOUNT.search(said) and not is_rate_limit):
        return Failure("error", "endpoint", f"The server did not accept the key or the account. {said}")
    if response.status_code in (400, 413, 422):
        if any(name in said for name in [*parameters, "max_tokens", "max_completion_tokens", "model ID"]):
            return Failure("error", "contestant", f"The server refused a setting. {said}")
        # A voter may be able to cause any other bad request at will, so it must rest nothing.
        return Failure("rejected", "nobody", said)
    return Failure("error", "model", said, retry_after(response.headers.get("retry-after", "")))


def found_connection_closed(error: Exception) -> bool:
    """Whether the server hung up before any reply, as on a kept connection that it has given up."""
    from aiohttp import ClientConnectionError, ClientConnectorError

    root = error.__cause__ and error.__cause__.__cause__
    return isinstance(root, ClientConnectionError) and not isinstance(
        root, ClientConnectorError | TimeoutError
    )


def retry_after(header: str) -> float | None:
    """The header holds seconds or a date."""
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    try:
        return max(parsedate_to_datetime(header).timestamp() - time(), 0)
    except ValueError:
        return None
