"""Lets only the editor's own page reach it."""

from hmac import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_HEADERS = {
    # Vue compiles its templates in the page, so scripts cannot be limited further than to this origin.
    "content-security-policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'none'; form-action 'none'; base-uri 'none'; object-src 'none'",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


class Guard:
    """Refuses a request or websocket with another Host, from another Origin, or whose path lacks the token.

    The token is in the path since a cookie would also go to every other port of this machine.
    """

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self.app, self.token = app, token.encode()
        self.hosts = {name if port == 80 else f"{name}:{port}" for name in ("127.0.0.1", "localhost")}

    def _allows(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        own = f"http://{headers.get('host')}"
        # Browsers leave the Origin out of a page's own GET requests, but never out of a websocket's.
        origin = headers.get("origin", own if scope.get("method") in ("GET", "HEAD") else None)
        token = scope["path"].removeprefix("/").partition("/")[0].encode(errors="replace")
        return headers.get("host") in self.hosts and origin == own and compare_digest(token, self.token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan" or self._allows(scope):
            await self.app(scope, receive, with_headers)
        elif scope["type"] == "websocket":
            await WebSocketClose(1008)(scope, receive, send)
        else:
            await PlainTextResponse("Open the whole address that `semkb serve` printed.", 403)(scope, receive, send)
