"""Writes a `RuleSet` as text, SWRL or SPARQL."""

import os
from dataclasses import replace

from semkb.errors import InputError, some_of, warn
from semkb.rules.compile.binding import bind
from semkb.rules.compile.expansion import expanded
from semkb.rules.compile.inferences import clauses_sparql
from semkb.rules.compile.lexicon import Lexicon
from semkb.rules.compile.patterns import implied_by
from semkb.rules.syntax.clauses import Clause
from semkb.rules.syntax.write_rdf import RdfWriter, plain_atoms
from semkb.rules.syntax.write_text import clauses_text
from semkb.rules.syntax.written import WrittenRules
from semkb.store import Store
from semkb.store.archive import FORMATS
from semkb.store.atomic import replacing
from semkb.store.files import RULE_SUFFIXES, inner_suffix, user_path
from semkb.vocabulary import NAMES, OWL, SWRLA, SWRLB, TYPE

_SPARQL_SUFFIXES = (".ru", ".rq", ".sparql")


def as_sparql(rules: WrittenRules) -> str:
    lexicon = Lexicon([rules.ontology])
    clauses = bind(rules.clauses, lexicon)
    text, problems = clauses_sparql(clauses, implied_by(clauses, lexicon))
    if problems:
        warn(f"These rules have no SPARQL form: {some_of(problems)}")
    return text


def as_swrl(rules: WrittenRules, expand: bool) -> str:
    plain = [
        each if each.origin == "axiom" else replace(each, body=tuple(plain_atoms(each.body)))
        for each in _in_swrl(rules, Lexicon([rules.ontology]), expand)
    ]
    return clauses_text(plain, rules.prefixes, horn=False)


def warn_of_malformed(rules: WrittenRules) -> None:
    kept = {clause.name for clause in rules.clauses}
    if left_out := [each.rule for each in rules.problems if each.rule not in kept]:
        warn(f"What is malformed is left out: {some_of(dict.fromkeys(left_out))}.")


def write_rules(rules: WrittenRules, path: str | os.PathLike[str], expand: bool) -> None:
    file = user_path(path)
    suffix, lexicon = file.suffix.lower(), Lexicon([rules.ontology])
    if suffix not in (*RULE_SUFFIXES, *_SPARQL_SUFFIXES) and inner_suffix(file) not in FORMATS:
        raise InputError(f"{file}: the suffix must be .rules, .swrl, .ru or one of {', '.join(FORMATS)}.")
    warn_of_malformed(rules)
    if suffix == ".rules" or suffix in _SPARQL_SUFFIXES:
        text = clauses_text(rules.clauses, rules.prefixes) if suffix == ".rules" else as_sparql(rules)
    elif suffix == ".swrl":
        text = as_swrl(rules, expand)
    else:
        writer = RdfWriter(declare=True, data_properties=lexicon.select("?term a owl:DatatypeProperty"))
        writer.add("<urn:semkb:rules>", TYPE, f"<{OWL}Ontology>")
        writer.add(f"<{SWRLA}isRuleEnabled>", TYPE, f"<{OWL}AnnotationProperty>")
        writer.clauses(_in_swrl(rules, lexicon, expand))
        store = Store()
        store.put("rules", writer.triples(), prefixes=rules.prefixes | {"name": NAMES, "swrlb": SWRLB, "swrla": SWRLA})
        store.export(file)
        return
    with replacing(file) as output:
        output.write(text.encode())


def _in_swrl(rules: WrittenRules, lexicon: Lexicon, expand: bool) -> list[Clause]:
    if not expand:
        return list(rules.clauses)
    return expanded(bind(rules.clauses, lexicon), lexicon) + [each for each in rules.clauses if not each.enabled]
