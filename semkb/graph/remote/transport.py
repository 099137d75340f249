"""Sends HTTP requests politely: one at a time to an origin, at a limited rate, with retries and deadlines."""

import re
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from string import ascii_letters, digits
from typing import Any

import httpx

from semkb import progress
from semkb.errors import EndpointError
from semkb.graph.remote.credentials import VARIABLE, Credentials, origin_of

_FIRST_WAIT = 0.25
_MOST_REDIRECTS = 5
_MOST_BYTES = 2**30
_FORM = "application/x-www-form-urlencoded"
_UNESCAPED = f"{ascii_letters}{digits}_.-~% ".encode()
_BUSY = {429, 502, 503}
_OVERLOADED = {206, 408, 413, 414, 500, 504}
# QLever answers 429 for a query that ran out of time, and Fuseki 503.
_TIMED_OUT = re.compile(rb"timed out|cancel", re.IGNORECASE)


class IncompleteError(EndpointError):
    """The server did not give the whole answer. A smaller question may get one."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes
    url: httpx.URL

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "no content type").split(";")[0][:60]


@dataclass
class _Turn:
    lock: threading.Lock = field(default_factory=threading.Lock)
    not_before: float = 0


_turns: defaultdict[str, _Turn] = defaultdict(_Turn)


@dataclass
class Transport:
    """Sends requests. `Endpoint` documents the settings. `credentials` go to their own origin alone."""

    credentials: Credentials | None = None
    timeout: float = 60
    deadline: float = 600
    retries: int = 5
    rate: float | None = None
    contact: str | None = None
    requests: int = field(default=0, init=False)

    def send(
        self, url: httpx.URL, accept: str, form: dict[str, Any] | None, may_visit: Callable[[httpx.URL], bool]
    ) -> Reply:
        """POST the form, or GET without one. Redirects are followed to where `may_visit` allows."""
        place = shown(url)
        for _ in range(_MOST_REDIRECTS + 1):
            reply = self._retrying(url, accept, form)
            if not (300 <= reply.status < 400 and "location" in reply.headers):
                return reply
            try:
                url = url.join(reply.headers["location"]).copy_with(userinfo=b"")
            except httpx.InvalidURL:
                raise EndpointError(f"{place} redirects to something that is not a URL.") from None
            if not may_visit(url):
                raise EndpointError(
                    f"{place} redirects to {shown(url)}, which you did not name. If you trust it, name it instead."
                )
        raise EndpointError(f"{place} redirects more than {_MOST_REDIRECTS} times. Check the URL.")

    def check(self, reply: Reply) -> None:
        """Raise unless the status and the headers say that the answer is whole."""
        if reply.status == 200 and "x-sql-state" not in reply.headers:
            return
        said = reply.headers.get("x-sql-message") or reply.body[:4000].decode(errors="replace")
        said = self.credentials.redacted(said) if self.credentials else said
        said = " ".join(re.sub(r"</?[a-zA-Z!][^>:]*>", " ", said).split())[:300].rstrip(".")
        message = f"{shown(reply.url)} answered {reply.status}{f': {said}' if said else ''}."
        if reply.status in (401, 403):
            raise EndpointError(f"{message} Check the credentials: `auth`, or the variable {VARIABLE}.")
        if reply.status in {200, *_OVERLOADED, *_BUSY}:
            raise IncompleteError(f"{message} It did not finish the query.")
        raise EndpointError(f"{message} Check the {'query' if reply.status == 400 else 'URL'}.")

    def _retrying(self, url: httpx.URL, accept: str, form: dict[str, Any] | None) -> Reply:
        turn, end = _turns[origin_of(url)], time.monotonic() + self.deadline
        trouble = "asked for a pause"
        with turn.lock:
            for attempt in range(self.retries + 1):
                wait = max(turn.not_before - time.monotonic(), 0)
                if time.monotonic() + wait >= end:
                    raise EndpointError(
                        f"{shown(url)} {trouble}, and waiting {wait:,.0f} s more would pass the deadline of "
                        f"{self.deadline:g} s. Try later, or raise `deadline`."
                    )
                if wait > 1:
                    progress.report(f"Waiting {wait:.0f} s for {url.host}")
                time.sleep(wait)
                turn.not_before = time.monotonic() + (1 / self.rate if self.rate else 0)
                asked = None
                try:
                    reply = self._once(url, accept, form, min(self.timeout, max(end - time.monotonic(), 0.01)))
                except httpx.RequestError as error:
                    trouble = f"could not be read ({str(error) or type(error).__name__})"
                else:
                    asked = _retry_after(reply.headers)
                    if reply.status not in _BUSY or (asked is None and _TIMED_OUT.search(reply.body[:2000])):
                        return reply
                    trouble = f"is busy (status {reply.status})"
                backoff = _FIRST_WAIT * 2**attempt if attempt < self.retries else 0
                pause = backoff if asked is None else asked
                turn.not_before = max(turn.not_before, time.monotonic() + pause)
        raise EndpointError(f"{shown(url)} {trouble}, also after {self.retries} retries. Check the URL, or try later.")

    def _once(self, url: httpx.URL, accept: str, form: dict[str, Any] | None, seconds: float) -> Reply:
        own = self.credentials if self.credentials and self.credentials.origin == origin_of(url) else None
        auth, headers = own.for_request() if own else (None, {})
        method, end = "GET" if form is None else "POST", time.monotonic() + seconds
        late = IncompleteError(f"{shown(url)} did not answer within {seconds:.3g} s (`timeout`).")
        self.requests += 1
        body, content = bytearray(), None if form is None else form_encoded(form)
        headers = headers | {"Accept": accept} | ({} if form is None else {"Content-Type": _FORM})
        try:
            with self._http.stream(method, url, content=content, headers=headers, auth=auth, timeout=seconds) as answer:
                try:
                    for chunk in answer.iter_bytes():
                        body += chunk
                        if time.monotonic() > end:  # httpx times each read, which a slow drip outlives
                            raise late
                        if len(body) > _MOST_BYTES:
                            raise IncompleteError(f"{shown(url)} sent over 1 GiB in one answer.")
                except httpx.RemoteProtocolError, httpx.ReadError, httpx.DecodingError:
                    raise IncompleteError(f"{shown(url)} broke off its answer.") from None
        except httpx.ReadTimeout, httpx.WriteTimeout:
            raise late from None
        return Reply(answer.status_code, answer.headers, bytes(body), url)

    @cached_property
    def _http(self) -> httpx.Client:
        agent = "semkb"
        with suppress(PackageNotFoundError):
            agent += f"/{version('semkb')}"
        agent += f"{f' ({self.contact})' if self.contact else ''} httpx/{httpx.__version__}"
        # A proxy that the environment names cannot reach this machine's own servers.
        direct = dict.fromkeys(("all://localhost", "all://127.0.0.1", "all://[::1]"))
        client = httpx.Client(headers={"User-Agent": agent.encode("ascii", "replace").decode()}, mounts=direct)
        weakref.finalize(self, client.close)
        return client

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_http"}


def form_encoded(form: dict[str, Any]) -> bytes:
    """Encode a form as `urlencode` does, which is slow since it takes a step in Python for each letter."""

    def escaped(text: str) -> bytes:
        content = text.encode().replace(b"%", b"%25")
        for byte in set(content.translate(None, _UNESCAPED)):
            content = content.replace(bytes([byte]), b"%%%02X" % byte)
        return content.replace(b" ", b"+")

    pairs = ((name, each) for name, value in form.items() for each in ([value] if isinstance(value, str) else value))
    return b"&".join(escaped(name) + b"=" + escaped(value) for name, value in pairs)


def shown(url: httpx.URL) -> str:
    """Return the URL for messages, without the parts that may hold a secret."""
    return origin_of(url) + url.path


def _retry_after(headers: httpx.Headers) -> float | None:
    text = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text):
        return float(text)
    try:
        return max(parsedate_to_datetime(text).timestamp() - time.time(), 0)
    except ValueError:
        return None
