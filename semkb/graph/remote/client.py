"""Gets whole answers from one SPARQL endpoint, by splitting batches and by paging."""

import hashlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import httpx

from semkb import progress, sparql
from semkb.errors import EndpointError
from semkb.graph.remote.answers import VIRTUOSO_NODE, Answer, Row, read_answer
from semkb.graph.remote.cache import Cache
from semkb.graph.remote.credentials import origin_of
from semkb.graph.remote.transport import IncompleteError, Transport, shown

_JSON = "application/sparql-results+json"
_FIRST_PROBE = 256
_TEN_TERMS = tuple(sparql.Iri(f"urn:{digit}") for digit in range(10))
_SPLIT = 4


class CappedError(IncompleteError):
    """The answer has as many rows as the server ever gives."""

    variables: list[str]


@dataclass
class Client:
    """Sends queries to one endpoint. `parameters` go with each query, and name the default graphs."""

    url: httpx.URL
    transport: Transport
    cache: Cache
    parameters: Mapping[str, list[str]] = field(default_factory=dict)
    batch_size: int = 1000
    max_rows: int | None = None
    _most_rows: int = field(default=0, init=False)

    @property
    def name(self) -> str:
        return shown(self.url)

    @property
    def scope(self) -> str:
        """What the labels of this server's blank nodes start with."""
        return "r" + hashlib.sha256(self.name.encode()).hexdigest()[:8]

    def whole(self, query: sparql.Select | str) -> Answer:
        """Return the answer from one request, or raise `IncompleteError`. A user's text is sent as it is."""
        answer, capped = self._answer(query)
        if answer.variables and (capped or self._is_at_cap(len(answer.rows))):
            self.max_rows = min(len(answer.rows), self.max_rows or len(answer.rows))
            error = CappedError(f"{self.name} cut its answer at {len(answer.rows):,} rows.")
            error.variables = answer.variables
            raise error
        return answer

    def select(self, query: sparql.Select) -> Answer:
        """Return the whole answer, in pages if the server caps it. Paging loses the query's own order."""
        try:
            return self.insisting(query)
        except CappedError as error:
            return self.paged(query, error.variables)

    def batched[T](
        self,
        items: Sequence[T],
        query: sparql.Select,
        *,
        rows_of: Callable[[T], float] = lambda _: 1,
        failed: Callable[[T], list[Row] | None] = lambda _: None,
    ) -> list[Row]:
        """Return the rows for all items, which take the place of `TERMS` a batch at a time.

        A batch without a whole answer is split. `rows_of` estimates an item's rows.
        `failed` may give the rows of an item whose own query does not finish.
        """
        rows: list[Row] = []
        start, size, end = 0, self.batch_size, time.monotonic() + self.transport.deadline
        while start < len(items):
            progress.report(f"Asking {self.url.host}", start, len(items))
            batch = self._fitting(items[start : start + size], rows_of)
            # Virtuoso does not find one of its blank nodes if that is the only value.
            values = [*batch, *batch] if len(batch) == 1 and VIRTUOSO_NODE in str(batch[0]) else batch
            try:
                found = (self.whole if len(batch) > 1 else self.select)(sparql.fill(query, VALUES=values)).rows
            except IncompleteError as error:
                if len(batch) > 1 and time.monotonic() < end:
                    size = max(len(batch) // _SPLIT, 1)
                    continue
                if len(batch) > 1 or (instead := failed(batch[0])) is None:
                    raise IncompleteError(f"{error} Smaller batches did not help.") from None
                found = instead
            rows += found
            start, end = start + len(batch), time.monotonic() + self.transport.deadline
            if 2 * len(found) < (self.max_rows or float("inf")):
                size = min(size + size // 2 + 1, self.batch_size)
        return rows

    def _fitting[T](self, batch: Sequence[T], rows_of: Callable[[T], float]) -> Sequence[T]:
        room = float(self.max_rows or 50 * self.batch_size)
        for position, item in enumerate(batch):
            if (room := room - rows_of(item)) <= 0:
                return batch[: position or 1]
        return batch

    def insisting(self, query: sparql.Select | str) -> Answer:
        """Return `whole`, with a second try, for a query that cannot be split."""
        try:
            return self.whole(query)
        except IncompleteError as error:
            if isinstance(error, CappedError) or not self.transport.retries:
                raise
            return self.whole(query)

    def paged(self, query: sparql.Select, variables: list[str]) -> Answer:
        """Read the answer in pages. They overlap by a row, which shows that the order holds between requests."""
        size = (self.max_rows or 0) - 1
        names = tuple(map(sparql.Variable, variables))
        # Virtuoso refuses a large OFFSET beside ORDER BY, but not outside a sorted subquery.
        ordered = sparql.query("SELECT $names { SELECT $names { $query } ORDER BY $names }", names=names, query=query)
        rows: list[Row] = []
        while size > 1:
            progress.report(f"Reading pages from {self.url.host}", len(rows))
            limit, offset = sparql.term(size), sparql.term(max(len(rows) - 1, 0))
            page = self.insisting(replace(ordered, limit=limit, offset=offset, base=query.base)).rows
            if rows and page[:1] != rows[-1:]:
                break
            rows += page[1:] if rows else page
            if len(page) < size:
                return Answer(variables, rows)
        raise EndpointError(
            f"{self.name} cuts its answers at {self.max_rows:,} rows, and its pages do not fit together. "
            "Ask for less, or raise the server's limit."
        )

    def _is_at_cap(self, n_rows: int) -> bool:
        """Return whether so many rows are the server's cap, which a longer answer to a dataless query rules out."""
        if self.max_rows is None and n_rows >= max(self._most_rows, 1):
            wanted = max(_FIRST_PROBE, n_rows + n_rows // 2)
            digits = [sparql.Values((sparql.Variable(f"d{n}"),), _TEN_TERMS) for n in range(len(str(wanted)))]
            probe = sparql.query("SELECT ?d0 { $digits } LIMIT $wanted", digits=digits, wanted=wanted)
            self._most_rows = len(self._answer(probe)[0].rows)
            if n_rows <= self._most_rows < wanted:
                self.max_rows = self._most_rows
        return n_rows == self.max_rows

    def _answer(self, given: sparql.Select | str) -> tuple[Answer, bool]:
        query = given if isinstance(given, str) else sparql.text(given)

        def fetch() -> list[Any]:
            form = {**self.parameters, "query": query}
            reply = self.transport.send(self.url, _JSON, form, lambda url: origin_of(url) == origin_of(self.url))
            self.transport.check(reply)
            return [*read_answer(reply, self.scope), "x-sparql-maxrows" in reply.headers]

        user = self.transport.credentials.fingerprint if self.cache.folder and self.transport.credentials else ""
        variables, rows, capped = self.cache.get([str(self.url), self.parameters, user, query], fetch)
        return Answer(variables, list(map(tuple, rows))), capped
