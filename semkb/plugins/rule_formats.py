"""rdflib parsers and serialisers for rule text."""

from typing import IO, Any, ClassVar

from rdflib import Graph
from rdflib.parser import InputSource, Parser
from rdflib.serializer import Serializer

from semkb.errors import InputError
from semkb.rules.reading import parse_rules, stored_rules
from semkb.rules.syntax.write_rdf import RdfWriter
from semkb.rules.writing import as_swrl, warn_of_malformed
from semkb.store import Store
from semkb.store.files import decode


class RuleParser(Parser):
    """Reads Horn rules, and SWRL as Protégé shows it, as the triples of SWRL and OWL."""

    def parse(self, source: InputSource, sink: Graph, **_: Any) -> None:
        place = source.getSystemId() or "rules"
        stream: Any = source.getByteStream() or source.getCharacterStream()
        content = stream.read()
        try:
            text = content if isinstance(content, str) else decode(content, place).decode()
        except UnicodeError:
            raise InputError(f"{place} is not a text file. Save the rules as UTF-8.") from None
        rules, writer = parse_rules(text, name=place), RdfWriter()
        writer.clauses(list(rules))
        sink += Graph().parse(data=writer.triples(), format="nt")
        for prefix, namespace in rules.prefixes.items():
            sink.bind(prefix, namespace)


class RuleSerializer(Serializer):
    """Writes a graph's rules and class definitions, in Horn notation where that suffices."""

    in_swrl: ClassVar[bool] = False

    def serialize(self, stream: IO[bytes], base: str | None = None, encoding: str | None = None, **_: Any) -> None:
        store = Store()
        store.load(self.store)
        rules = stored_rules(store)
        warn_of_malformed(rules)
        stream.write((as_swrl(rules, True) if self.in_swrl else str(rules)).encode(encoding or "utf-8"))


class SwrlSerializer(RuleSerializer):
    """Writes them as Protégé shows SWRL."""

    in_swrl = True
