"""The little English that turns an ontology's labels into phrases."""

import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

_PREPOSITIONS = frozenset(
    re.findall(r"\w+", "about after at before by during for from in into of on out over than to under up with")
)
_PLURAL_NOUN = re.compile(
    r"[a-z]{2,}(ors|ions|ments|ings|oms|ants|ists|ities|ories|nces|words|ases|types)"
    r"|(lab|drug|item|tag|genre|member|event|result|ingredient|skill|gene|part|topic|friend|parent|product)s"
)
_LOOKS_LIKE_VERB = re.compile(r"(?!obs$)[a-z]+(?<![su])(?<!i)(?<!ic)s")
_PAST = re.compile(r"wrote|won|bought|took|authored|directed|produced|founded|visited|attended|purchased")
_PARTICIPLE = re.compile(r"[a-z]{2,}ed|born|known|made|written|found|held|taken|given")
_PLURAL_VERBS = {"is": "are", "has": "have", "was": "were", "does": "do"}
_PLURAL_ENDINGS = (("is$", "es"), ("(?<=[^aeiou])y$", "ies"), ("(?<=ss|us|sh|ch)$|(?<=x)$", "es"), ("s?$", "s"))
_ACTIVE_FORMS = (
    (r"(\w+[^aeiou])ied", r"\1ies"),
    (r"(\w+(?:[cvzx]|[sc]h|s|[^e]at))ed", r"\1es"),
    (r"(\w+(?:[clnr]k|[cnrs]t|[nr]d|wn|[aeo]y|eat|dit|[^aeiou]er|hor))ed", r"\1s"),
)
_NEGATIONS = {"is": "is not", "was": "was not"}
OR_A_KIND = ", or a kind of it"


@dataclass(frozen=True)
class Clause:
    """What is said of a thing: "has" "an atom". With a `subject`, it is said of the thing's own "sex": "is" "male"."""

    verb: str
    rest: str
    subject: str = ""
    is_object: bool = False
    """Whether the subject is another thing, and this one is the "it" of "Ann" "works at" "it"."""

    def __str__(self) -> str:
        return _joined(self.subject, self.verb, self.rest)

    def relative(self, is_plural: bool = False) -> str:
        if self.is_object:
            return f"that {self.subject} {self.verb}"
        if self.subject:
            return f"whose {self}"
        return _joined("that", plural_verb(self.verb) if is_plural else self.verb, self.rest)

    def denied(self) -> Self:
        first, _, more = self.verb.partition(" ")
        if more.split()[:1] == ["not"]:
            return replace(self, verb=first + more.removeprefix("not"))
        rest = self.rest.replace(OR_A_KIND, ", nor a kind of it")
        if self.verb == "has" and rest.startswith(("a ", "an ")):
            return replace(self, rest="no " + rest.partition(" ")[2])
        verb = _NEGATIONS.get(first) or (
            f"never {first}" if _PAST.fullmatch(first) else f"does not {plural_verb(first)}"
        )
        return replace(self, verb=_joined(verb, more), rest=re.sub(r"^something\b", "anything", rest))


@dataclass(frozen=True)
class Relation:
    """A property's label as a verb and what it leads to: "works at" "project". A label may lack either."""

    verb: str
    noun: str

    @classmethod
    @cache
    def of(cls, label: str, leads_to_literals: bool) -> Self:
        words = label.split() or [label]
        first, last = words[0].lower(), words[-1].lower()
        if first == "has" and len(words) > 1 and last not in _PREPOSITIONS:
            return cls("has", " ".join(words[2:] if words[1] in ("a", "an") and words[2:] else words[1:]))
        if not leads_to_literals and len(words) == 1 and _PLURAL_NOUN.fullmatch(first):
            return cls("has", singular(label))
        if not leads_to_literals and _PAST.fullmatch(label):
            return cls(label, "")
        is_verb = first in _PLURAL_VERBS or bool(_LOOKS_LIKE_VERB.fullmatch(first) and not leads_to_literals)
        is_passive = _PARTICIPLE.fullmatch(first) and not _PREPOSITIONS.isdisjoint(words[1:3])
        if not is_verb and not (is_passive or first in _PREPOSITIONS or last in _PREPOSITIONS):
            return cls("", label)
        words = [first, *words[1:]] if is_verb else ["is", first, *words[1:]]
        ends = [at + 1 for at, word in enumerate(words) if word in _PREPOSITIONS]
        end = ends[-1] if ends else len(words) if first in _PLURAL_VERBS else 1
        return cls(" ".join(words[:end]), " ".join(words[end:]))

    @cache  # noqa: B019
    def active(self) -> Self | None:
        """Return the inverse of a passive relation, if its spelling is certain: "works on" for "is worked on by"."""
        for pattern, verb in _ACTIVE_FORMS:
            if found := re.fullmatch(rf"is {pattern}((?: \w+)?) by", self.verb):
                return type(self)(found.expand(verb + r"\2"), "")
        return None


def _joined(*parts: str) -> str:
    return " ".join(filter(None, parts))


@cache
def plural_verb(verb: str) -> str:
    first, _, more = verb.partition(" ")
    stem = _PLURAL_VERBS.get(first) or re.sub(r"(?<=ss|sh|ch)es$|(?<=x)es$|s$", "", re.sub(r"(?<=..)ies$", "y", first))
    return _joined(stem, more)


def singular(noun: str) -> str:
    return re.sub(r"(?<![sui])s$", "", re.sub("ies$", "y", noun))


@cache
def plural(noun: str) -> str:
    """Return the plural of a noun phrase: "dates of birth"."""
    words = noun.split() or [noun]
    head = next((at - 1 for at, word in enumerate(words) if at and word in _PREPOSITIONS), len(words) - 1)
    for ending, new in _PLURAL_ENDINGS:
        if re.search(ending, words[head]):
            words[head] = re.sub(ending, new, words[head], count=1)
            break
    return " ".join(words)


def with_article(noun: str) -> str:
    return f"{'an' if re.match(r'[aeio]|u(?![bnrst][aeiou])', noun.lower()) else 'a'} {noun}"


@cache
def common_noun(name: str) -> str:
    """Return a class's name as it would stand in a sentence: "research topic" for ResearchTopic."""
    return re.sub(r"\b[A-Z](?=[a-z])", lambda found: found[0].lower(), re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name))
