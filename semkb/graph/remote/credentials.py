"""Who semkb says it is to a server. Secrets stay in memory, and go to one origin."""

import hashlib
import os
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import httpx

from semkb.errors import EndpointError, InputError

VARIABLE = "SEMKB_AUTH"
Auth = tuple[str, str] | str | httpx.Auth | None


def origin_of(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def web_address(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL, AttributeError:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        shown = re.sub(r"[^/]*@", "", str(text))
        raise InputError(f"{shown!r} is not a web address. Give a URL such as https://example.org/sparql.")
    return url


class Credentials:
    """A password, a token or headers for one origin. A pickle keeps only the fact that there were some."""

    def __init__(self, url: httpx.URL, auth: Auth = None, headers: Mapping[str, str] | None = None) -> None:
        self.origin = origin_of(url)
        auth = auth or ((url.username, url.password) if url.userinfo else _from_environment(self.origin))
        self._headers = dict(headers or {})
        if isinstance(auth, str):
            self._headers["Authorization"], auth = f"Bearer {auth.strip()}", None
        elif isinstance(auth, tuple | list) and [type(part) for part in auth] == [str, str]:
            auth = (auth[0], auth[1])
        elif not isinstance(auth, httpx.Auth | None):
            raise InputError("`auth` is a (user, password) pair or a bearer token.")
        # httpx would quote the faulty value in its error.
        if not all(re.fullmatch(r"[!-~]([ -~]*[!-~])?", value) for value in self._headers.values()):
            raise InputError("A token or header is empty, or holds a line break or a character beyond ASCII.")
        self._auth, self._lost = auth, False

    def __bool__(self) -> bool:
        return bool(self._auth or self._headers or self._lost)

    def for_request(self) -> tuple[Any, dict[str, str]]:
        if self._lost:
            raise EndpointError(
                f"The credentials for {self.origin} are not kept in a pickle. Set {VARIABLE} for this process."
            )
        return self._auth, self._headers

    @cached_property
    def fingerprint(self) -> str:
        """Keeps the cached answers of different users apart. It is slow to compute, so as to resist guessing."""
        if not self:
            return ""
        secret = repr((getattr(self._auth, "__dict__", self._auth), sorted(self._headers.items())))
        return hashlib.scrypt(secret.encode(), salt=self.origin.encode(), n=2**14, r=8, p=1).hex()

    def redacted(self, text: str) -> str:
        """Return a server's message without the secrets that it may echo."""
        secrets = [value.split()[-1] for value in self._headers.values()]
        if isinstance(self._auth, tuple):
            sent = next(httpx.BasicAuth(*self._auth).auth_flow(httpx.Request("GET", self.origin)))
            secrets += [sent.headers["Authorization"].split()[-1], self._auth[1]]
        for secret in filter(None, secrets):
            text = text.replace(secret, "***")
        return text

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.origin, bool(self))


def _restored(origin: str, needed: bool) -> Credentials:
    credentials = Credentials(httpx.URL(origin))
    credentials._lost = needed and not credentials
    return credentials


def _from_environment(origin: str) -> Auth:
    for number, line in enumerate(os.environ.get(VARIABLE, "").strip().splitlines(), 1):
        found = re.fullmatch(r"(https?://\S+)\s+(?:bearer\s+(\S+)|basic\s+([^:]*):(.*))", line.strip(), re.IGNORECASE)
        if not found:
            raise InputError(f"{VARIABLE}, line {number}: write `URL bearer TOKEN` or `URL basic USER:PASSWORD`.")
        if origin_of(web_address(found[1])) == origin:
            return found[2] or (found[3], found[4])
    return None
