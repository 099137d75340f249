"""Lists the store's rules with their results on the cases, and makes the edits that change them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import pyoxigraph as ox

from semkb.editor.edits import Edit, clause_triples, own_clause, own_clauses, standing
from semkb.editor.wording import Wording
from semkb.errors import InputError, counted
from semkb.models.exporting.rule_text import ClosedWorld
from semkb.rules.audit import Audit
from semkb.rules.conditions import Condition
from semkb.rules.feature_iris import FEATURES
from semkb.rules.reading import parse_rules
from semkb.rules.rule_set import RuleSet
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.amendments import EDITOR, clause_key, is_edited
from semkb.rules.syntax.clauses import Clause
from semkb.rules.syntax.dependencies import reads
from semkb.rules.syntax.read_rdf import read_clauses
from semkb.rules.syntax.rollup import conclusions
from semkb.rules.syntax.terms import Term, name_iri
from semkb.rules.syntax.write_text import TextWriter
from semkb.vocabulary import looks_like_iri

_REMARKS_SHOWN = 5


@dataclass(frozen=True)
class Verdict:
    """How one rule does on the cases. The counts are None for a rule that is not about them, or gives no label."""

    covers: int | None
    right: int | None
    wrong: int | None
    contradicting: list[object]
    remarks: list[str]

    @classmethod
    def of(cls, name: str, audit: Audit | None) -> Verdict:
        if audit is None:
            return cls(None, None, None, [], [])
        lines, conflicts = audit.rules[audit.rules["rule"] == name], audit.conflicts
        covers, right, wrong = (
            int(lines[each].sum()) if lines[each].notna().any() else None for each in ("covers", "right", "wrong")
        )
        remarks = [f"It cannot be used: {each.reason}" for each in audit.problems if each.rule == name]
        if unknown := int(lines["unknown"].sum()):
            remarks.append(f"Missing values leave it open for {counted(unknown, 'case')}.")
        remarks += [
            f"It disagrees with “{other if one == name else one}” on {counted(n, 'case')}."
            for one, other, n in conflicts.sort_values("rows", ascending=False).itertuples(index=False)
            if name in (one, other)
        ][:_REMARKS_SHOWN]
        return cls(covers, right, wrong, audit.contradictions.query("rule == @name")["row"].tolist(), remarks)


@dataclass(frozen=True)
class Entry:
    """A rule of the store. One that the expert wrote has the `number` of its edits, and what it `replaces`."""

    clause: Clause
    key: str
    title: str
    words: str
    text: str
    number: str | None = None
    replaces: str = ""


class RuleBook:
    def __init__(
        self, rules: RuleSet, history: Sequence[Edit], wording: Wording, audit: Callable[[RuleSet], Audit]
    ) -> None:
        self._rules, self._history, self._wording, self._audit = rules, history, wording, audit
        self.audit: Audit | None = None
        self.error = ""
        try:
            self.audit = audit(rules) if len(rules) or rules.problems else None
        except InputError as error:  # the rules must stay within reach, so that they can be mended
            self.error = str(error)
        lines = self.audit.rules if self.audit else None
        self._labelling = set() if lines is None else set(lines["rule"][lines["label"].notna()])
        own = {number: rule for (number,), rule in standing(history, "rule").items()}
        numbers = {_stored_key(clause): number for number, clause in own_clauses(history).items()}
        self.entries = []
        for clause in rules:
            key = clause_key(clause)
            number = numbers.get(key) if is_edited(clause) or clause.origin == "axiom" else None
            text, replaces = (own[number]["text"], own[number]["replaces"]) if number else (self._text(clause), "")
            title, words = wording.title(clause), wording.rule(clause)
            self.entries.append(Entry(clause, key, title, words, self._undeclared(text), number, replaces))

    def _text(self, clause: Clause) -> str:
        features = {iri.rpartition("/")[0] + "/" for iri, _ in reads(clause.body) if iri.startswith(FEATURES)}
        writer = TextWriter(self._rules.prefixes | {f"f{at}": iri for at, iri in enumerate(sorted(features), 1)})
        text = ("@axiom " if clause.origin == "axiom" else "") + writer.clause(clause)
        return "".join(_declaration(*pair) for pair in writer.used.items()) + text

    def _undeclared(self, text: str) -> str:
        for pair in self._rules.prefixes.items():
            text = text.replace(_declaration(*pair), "")
        return text

    def drafted(self, condition: Condition, label: str, target: str) -> str:
        """Return the text of the rule that gives a label where a condition holds."""
        is_iri = looks_like_iri(label)
        head: owl.Expression = owl.Named(label if is_iri else name_iri(label))
        lexicon = self._wording.lexicon
        if is_iri and (stating := lexicon.resolve(target, "property")) and not lexicon.is_class(stating):
            head = owl.Some(owl.Role(stating), owl.OneOf((f"<{label}>",)))
        return self._undeclared(self._text(owl.implication(ClosedWorld([]).expression(condition), head)))

    def gives_label(self, entry: Entry) -> bool:
        return entry.clause.name in self._labelling

    def subject_of(self, entry: Entry) -> Term | None:
        """Return the variable that stands for the case, if the rule gives the case a label."""
        subjects = {subject for subject, _ in conclusions(entry.clause)}
        is_plain = self.gives_label(entry) and entry.clause.origin == "rule" and len(subjects) == 1
        return subjects.pop() if is_plain else None

    def narrowed(self, entry: Entry, condition: Condition) -> str:
        """Return the text of a rule with one more condition on its case."""
        body = (*entry.clause.body, owl.Member(ClosedWorld([]).expression(condition), self.subject_of(entry) or ""))
        return self._undeclared(self._text(replace(entry.clause, body=body)))

    def writing(self, entry: Entry | None, name: str, text: str) -> tuple[Edit, str, Verdict]:
        """Return, unsaved, the edit that adds a rule or changes `entry`, with the rule in words and its verdict."""
        if len(found := parse_rules(text, name="The rule")) != 1:
            raise InputError(f"Write one rule here, not {len(found)}. Add any other as a rule of its own.")
        used = [pair for pair in self._rules.prefixes.items() if re.search(rf"(?<!\w){re.escape(pair[0])}:\w", text)]
        declared = "".join(_declaration(*pair) for pair in used if pair[0] not in found.prefixes) + text.strip()
        number = entry.number if entry and entry.number else str(len(self._history) + 1)
        replaces = "" if entry is None else entry.replaces if entry.number else entry.key
        rule = {"name": name.strip(), "text": declared, "replaces": replaces}
        clause = own_clause(number, rule)
        others, key = [each for each in self.entries if each != entry], _stored_key(clause)
        if twin := next((each for each in others if each.key == key), None):
            raise InputError(f"The rule “{twin.title}” says the same already.")
        if entry and key == entry.key and (clause.origin == "axiom" or clause == entry.clause):
            raise InputError("The rule is as it was. Change it, or cancel.")
        if any(each.clause.name == clause.name for each in others):
            raise InputError(f"Another rule is called “{clause.name}”. Give this one a name of its own.")
        audit = self._audit(replace(self._rules, clauses=(*(each.clause for each in others), clause)))
        own = [each for each in audit.problems if each.rule == clause.name and each.place.startswith(EDITOR)]
        if problems := [*found.problems, *own]:
            raise InputError(f"The rule cannot be used: {problems[0].reason}")
        label = f"{'Changed' if entry else 'Added'} the rule “{self._wording.title(clause)}”"
        edit = Edit(label, "rule", (number,), rule)
        verdict = Verdict.of(clause.name, audit)
        effects = [*islice(self._effects(others, audit), _REMARKS_SHOWN)]
        return edit, self._wording.rule(clause), replace(verdict, remarks=verdict.remarks + effects)

    def _effects(self, entries: list[Entry], audit: Audit) -> Iterator[str]:
        """Yield a sentence for each other rule whose coverage the change would alter."""
        was, now = (each.rules.groupby("rule")["covers"].sum() for each in (self.audit or audit, audit))
        for entry in entries:
            if was.get(name := entry.clause.name, 0) != now.get(name, 0) and self.gives_label(entry):
                yield (
                    f"“{entry.title}” would apply to {now.get(name, 0):,} cases instead of {was.get(name, 0):,}, "
                    f"and be wrong for {Verdict.of(name, audit).wrong or 0:,}."
                )

    def switching(self, entry: Entry) -> Edit:
        name = entry.title
        if entry.clause.enabled:
            return Edit(f"Switched off the rule “{name}”", "off", (entry.key,), True)
        if (entry.key,) in standing(self._history, "off"):
            return Edit(f"Switched on the rule “{name}”", "off", (entry.key,), None)
        # Its own source has it disabled, so a copy takes its place.
        edit = self.writing(entry, entry.clause.name, entry.text.replace("@disabled", ""))[0]
        return replace(edit, label=f"Switched on the rule “{name}”")

    def deleting(self, entry: Entry) -> Edit:
        verb = "Restored the original of" if entry.replaces else "Deleted"
        return Edit(f"{verb} the rule “{entry.title}”", "rule", (entry.number or "",), None)


def _declaration(prefix: str, iri: str) -> str:
    return f"@prefix {prefix}: <{iri}> .\n"


def _stored_key(clause: Clause) -> str:
    """Return the key that a clause has once it is read back from RDF, which may arrange its atoms otherwise."""
    facts = ox.Store()
    facts.load(clause_triples([clause]), ox.RdfFormat.N_TRIPLES)
    return clause_key(next(iter(read_clauses(facts)[0]), clause))
