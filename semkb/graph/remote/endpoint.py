"""`Endpoint` and `combine`: remote graphs as users meet them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import httpx

from semkb.errors import InputError
from semkb.graph.remote.cache import Cache, Folder
from semkb.graph.remote.client import Client
from semkb.graph.remote.combination import MAX_DEGREE, Combination
from semkb.graph.remote.credentials import Auth, Credentials, web_address
from semkb.graph.remote.linked_data import Hosts, host_name
from semkb.graph.remote.presets import PRESETS
from semkb.graph.remote.server import DataModel, Server
from semkb.graph.remote.transport import Transport
from semkb.sparql.terms import is_iri
from semkb.store import Store

_HOUR = 3600
_DEFAULT_GRAPH = "default-graph-uri"
_DOCUMENTS_PER_SECOND = 10


class Endpoint(Combination):
    """A graph behind a SPARQL endpoint, accepted wherever a `KnowledgeBase` is read. It is never written to.

    Parameters
    ----------
    url : str or SPARQLWrapper
        The URL for queries. A `SPARQLWrapper` brings its graphs, credentials, headers, parameters and timeout.
    graph : str or list of str, optional
        The named graphs to read, instead of the server's default graph.
    auth : (str, str) or str, optional
        A user and password, or a bearer token. By default, the line for this origin in `SEMKB_AUTH`.
    headers : dict, optional
        More HTTP headers, kept as secret as `auth`.
    contact : str, optional
        An e-mail address or URL for the User-Agent.
    prefixes : dict, optional
        For CURIEs in names, entities and queries.
    timeout : float, default=60
        The seconds that one request may take.
    deadline : float
        The seconds that may pass in retries, waits and smaller batches without a whole answer.
    retries : int
        How often to try again when the server is busy or cannot be reached.
    rate : float, optional
        The most requests a second. They are sent one at a time.
    cache : path or bool, optional
        A folder to keep answers in, or True for the user's cache folder.
    expiry : float
        The seconds for which an answer is trusted, on disk and in memory. `refresh` forgets all at once.
    batch_size : int
        The most nodes in one query.
    max_rows : int, optional
        The server's cap on rows. By default it is found out.
    max_degree : int
        A node with more facts of one property, in one direction, is a hub: they are counted, not fetched.
    blank_nodes : bool
        With False, facts with a blank node are left out.
    model : DataModel, optional
        What a preset knows of the graph.

    Examples
    --------
    >>> Endpoint("https://example.org/sparql", graph="urn:clinic")
    Endpoint('https://example.org/sparql')
    """

    def __init__(
        self,
        url: Any,
        graph: str | Iterable[str] | None = None,
        *,
        auth: Auth = None,
        headers: Mapping[str, str] | None = None,
        contact: str | None = None,
        prefixes: Mapping[str, str] | None = None,
        timeout: float | None = None,
        deadline: float = 600,
        retries: int = 5,
        rate: float | None = None,
        cache: Folder = None,
        expiry: float = _HOUR,
        batch_size: int = 1000,
        max_rows: int | None = None,
        max_degree: int = MAX_DEGREE,
        blank_nodes: bool = True,
        model: DataModel = DataModel(),  # noqa: B008
    ) -> None:
        parameters: dict[str, list[str]] = {}
        if is_wrapper(url):
            parameters = {name: list(map(str, values)) for name, values in url.parameters.items()}
            timeout, headers = timeout or url.timeout or None, {**url.customHttpHeaders, **(headers or {})}
            contact = contact or (None if url.agent.startswith("sparqlwrapper ") else url.agent)
            if not auth and url.user and url.passwd:
                auth = httpx.DigestAuth(url.user, url.passwd) if url.http_auth == "DIGEST" else (url.user, url.passwd)
            url = url.endpoint
        _require_positive(Real, timeout=timeout, deadline=deadline, rate=rate, expiry=expiry)
        _require_positive(Integral, batch_size=batch_size, max_rows=max_rows, max_degree=max_degree)
        if not isinstance(retries, Integral) or retries < 0:
            raise InputError(f"`retries` must be a whole number from 0 up, not {retries!r}.")
        graphs = [graph] if isinstance(graph, str) else list(graph or ())
        for iri in (*graphs, *(prefixes or {}).values()):
            if not is_iri(iri):
                raise InputError(f"{iri!r} is not an IRI. Give graphs and namespaces in full, without brackets.")
        if graphs:
            parameters[_DEFAULT_GRAPH] = graphs
        address = web_address(url)
        transport = Transport(Credentials(address, auth, headers), timeout or 60, deadline, retries, rate, contact)
        address = address.copy_with(userinfo=b"")
        client = Client(address, transport, Cache(cache, expiry), parameters, batch_size, max_rows)
        model = replace(model, prefixes={**model.prefixes, **(prefixes or {})})
        super().__init__(Store(), [Server(client, model, max_degree, blank_nodes)])

    @classmethod
    def dbpedia(cls, **options: Any) -> Self:
        """DBpedia, without the facts about Wikipedia's pages. `options` override the preset, `url` included."""
        return cls(**PRESETS["dbpedia"] | options)

    @classmethod
    def wikidata(cls, contact: str, **options: Any) -> Self:
        """Wikidata's best-rank statements, with P31 and P279 as type and subclass. Its policy asks for a contact."""
        if not contact:
            raise InputError("Wikidata asks for an e-mail address or URL in each request. Give `contact` (--contact).")
        return cls(**PRESETS["wikidata"] | options, contact=contact)

    def __repr__(self) -> str:
        return f"Endpoint({self.servers[0].client.name!r})"


def endpoint_at(url: str, **options: Any) -> Endpoint:
    """Return the endpoint at a URL, with its preset if it has one."""
    address = web_address(url)
    name = next((name for name, preset in PRESETS.items() if httpx.URL(preset["url"]).host == address.host), None)
    if name == "wikidata":
        return Endpoint.wikidata(options.pop("contact", ""), url=url, **options)
    return Endpoint.dbpedia(url=url, **options) if name else Endpoint(url, **options)


def combine(
    *sources: Any, dereference: str | Iterable[str] = (), cache: Folder = None, contact: str | None = None
) -> Combination:
    """Read a knowledge base and endpoints as one graph. Rules, links and datasets are the knowledge base's.

    Parameters
    ----------
    *sources : KnowledgeBase, Endpoint or SPARQLWrapper
        At most one is a knowledge base.
    dereference : str or list of str, optional
        The hosts whose IRIs are looked up over HTTP as Linked Data.
    cache, contact : optional
        As for `Endpoint`, for those look-ups.

    Examples
    --------
    >>> from semkb import KnowledgeBase
    >>> combine(KnowledgeBase(), Endpoint("https://example.org/sparql"))
    combine(KnowledgeBase(), Endpoint('https://example.org/sparql'))
    """
    stores = list(map(as_store, sources))
    if odd := [type(store).__name__ for store in stores if not isinstance(store, Store)]:
        raise InputError(f"A source is a KnowledgeBase, an Endpoint or a SPARQLWrapper, not a {odd[0]}.")
    remote = [store for store in stores if isinstance(store, Combination)]
    local = [store.local if isinstance(store, Combination) else store for store in stores]
    local = list({id(store): store for store in local if type(store) is not Store or store.sources()}.values())
    if len(local) > 1:
        raise InputError("Only one of the sources can be a knowledge base. Load the files into one.")
    hosts = [each for store in remote for each in store.hosts]
    if names := frozenset(map(host_name, [dereference] if isinstance(dereference, str) else dereference)):
        hosts.append(Hosts(names, Transport(rate=_DOCUMENTS_PER_SECOND, contact=contact), Cache(cache, 24 * _HOUR)))
    if not (remote or hosts):
        raise InputError("There is nothing to combine with. Give an Endpoint, or hosts to dereference.")
    servers = {id(server): server for store in remote for server in store.servers}
    return Combination(local[0] if local else Store(), list(servers.values()), hosts)


def is_wrapper(value: Any) -> bool:
    return any(base.__name__ == "SPARQLWrapper" for base in type(value).__mro__)


def as_store(value: Any) -> Any:
    return Endpoint(value) if is_wrapper(value) else value


class GraphParameter:
    """An estimator's `kb`. It turns a `SPARQLWrapper` into an `Endpoint`, so that no pickle holds its password."""

    def __set__(self, estimator: Any, value: Any) -> None:
        vars(estimator)["kb"] = as_store(value)


def _require_positive(kind: type, **settings: Any) -> None:
    for name, value in settings.items():
        if value is not None and not (isinstance(value, kind) and value > 0):  # type: ignore[operator]
            noun = "whole number" if kind is Integral else "number"
            raise InputError(f"`{name}` must be a {noun} above 0, not {value!r}.")
