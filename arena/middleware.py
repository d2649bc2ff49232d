from collections.abc import Awaitable, Callable

from django.http import HttpRequest, HttpResponseBase
from django.utils.decorators import async_only_middleware

Handler = Callable[[HttpRequest], Awaitable[HttpResponseBase]]

# Nothing inline and nothing from elsewhere: the second line of defence against what models write.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


@async_only_middleware
def content_security_policy(respond: Handler) -> Handler:
    async def middleware(request: HttpRequest) -> HttpResponseBase:
        response = await respond(request)
        response.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware
