"""The facts behind a feature's value for one entity, in the ontology's labels and with their sources."""

from collections.abc import Iterable, Sequence

import pyoxigraph as ox

from semkb.errors import HubError
from semkb.features.feature import Feature, FeatureContext
from semkb.graph.closure.joins import Triple, as_lines
from semkb.graph.hidden import Hidden
from semkb.graph.labels import shortened
from semkb.graph.literals import lexical_form, spells_iri
from semkb.graph.local import graph_of
from semkb.graph.terms import term_label, term_labels
from semkb.graph.witness import Witnesses
from semkb.models.explaining.explanation import Fact
from semkb.store import Source, Store
from semkb.vocabulary import INFERRED, SUBCLASS_OF, TYPE

_VERBS = {TYPE: "is a", SUBCLASS_OF: "is a kind of"}
_LONGEST_TEXT = 120


class Evidence:
    """What a store says about one entity."""

    def __init__(self, store: Store, entity: str, hidden: Hidden, language: str) -> None:
        self.store, self.entity, self.language = store, entity, language
        self._context = FeatureContext(store, hidden)

    def triples(self, feature: Feature) -> Witnesses:
        try:
            return feature.witnesses(self.entity, self._context)
        except HubError:  # the server has computed the value, from more facts than may be fetched
            return [], 0

    def facts(self, triples: Iterable[Triple]) -> dict[Triple, Fact]:
        wanted = list(dict.fromkeys(triples))
        terms = {(term[1:-1], at == 1) for triple in wanted for at, term in enumerate(triple) if spells_iri(term)}
        labels = term_labels(self.store, terms, self.language)

        def words(term: str, verbs: dict[str, str]) -> str:
            if spells_iri(term):
                return verbs.get(term[1:-1]) or labels[term[1:-1]]
            return shortened(lexical_form(term), _LONGEST_TEXT) if term.startswith('"') else "(unnamed)"

        remote = graph_of(self.store).remote_name()
        stating = sources_of(self.store.sources(), wanted, is_all=not remote)
        elsewhere = (remote,) if remote else ()
        named = {(s, p, o): (words(s, {}), words(p, _VERBS), words(o, {})) for s, p, o in wanted}
        return {
            triple: Fact(*triple, " - ".join(names), stating[triple] or elsewhere, names)
            for triple, names in named.items()
        }

    def name(self) -> str:
        return term_label(self.store, self.entity, self.language)


def sources_of(sources: Sequence[Source], triples: Sequence[Triple], is_all: bool) -> dict[Triple, tuple[str, ...]]:
    """Name the sources that state each triple, with "inferred" for the reasoner. `is_all` says there is no other."""
    largest = max(sources, key=lambda source: source.statements) if is_all and sources else None
    stating = {source.name: _stated_by(source, triples) for source in sources if source is not largest}
    if largest:
        # What no other source states must be the largest's, which saves searching it.
        elsewhere = set[Triple]().union(*stating.values())
        stating[largest.name] = (set(triples) - elsewhere) | _stated_by(largest, list(elsewhere))
    names = {source.name: "inferred" if source.name == INFERRED else source.name for source in sources}
    return {triple: tuple(shown for name, shown in names.items() if triple in stating[name]) for triple in triples}


def _stated_by(source: Source, triples: Sequence[Triple]) -> set[Triple]:
    if not triples:
        return set()
    quads = ox.parse(as_lines(triples), ox.RdfFormat.N_TRIPLES)
    # A source may spell a literal otherwise than the store does, so its lines go through a store too.
    stated = ox.Store()
    stated.extend(ox.parse(_lines_about(source.quads(), {s for s, _, _ in triples}), ox.RdfFormat.N_QUADS))
    return {triple for triple, quad in zip(triples, quads, strict=True) if quad in stated}


def _lines_about(content: bytes, subjects: set[str]) -> bytes:
    lines: dict[int, bytes] = {}
    for subject in subjects:
        # A file may escape what is not ASCII.
        needle = subject.encode("ascii", "replace").partition(b"?")[0]
        at = content.find(needle)
        while at >= 0:
            start, end = content.rfind(b"\n", 0, at) + 1, content.find(b"\n", at) + 1 or len(content)
            if not content[start:at].strip():
                lines[start] = content[start:end]
            at = content.find(needle, end)
    return b"\n".join(lines.values())
