"""Rules follow `owl:sameAs` and equivalent properties, as mining and `reason` do."""

import pytest

from semkb import SemanticClassifier, parse_rules

pytestmark = pytest.mark.filterwarnings("ignore::semkb.SemkbWarning")
EX = "http://example.org/"
PEOPLE = [f"{EX}p{number}" for number in range(8)]
# Every other person has the facts, under aliases of the person, the drug and its class.
FACTS = ":gets owl:equivalentProperty :takes . :asa owl:sameAs :aspirin ; a :Drug ; :limit 3 . " + " ".join(
    f":p{n} a :Person ; :knows :p{n + 1} ."
    + (f":x{n} owl:sameAs :p{n} ; :gets :aspirin ; :dose 5 ." if n % 2 else f":p{n} :takes :water ; :dose 1 .")
    for n in range(8)
)
RULES = {
    "a value": ":takes(?x, :asa) -> :yes(?x)",
    "a class": ":takes(?x, ?d) ^ :Drug(?d) -> :yes(?x)",
    "a threshold": ":dose(?x, ?n) ^ swrlb:greaterThan(?n, 3) -> :yes(?x)",
    "a join": ":takes(?x, ?d) ^ :limit(?d, ?m) ^ :dose(?x, ?n) ^ swrlb:greaterThan(?n, ?m) -> :yes(?x)",
    "another rule": """:takes(?x, ?d) ^ :limit(?d, ?m) -> :may(?x, ?m)
        :may(?x, ?m) ^ :dose(?x, ?n) ^ swrlb:greaterThan(?n, ?m) -> :yes(?x)""",
}
EXPECTED = [False, True] * 4


def rules_of(name):
    return parse_rules(f"@prefix : <{EX}> .\n{RULES[name]}")


@pytest.mark.parametrize("name", RULES)
def test_a_rule_holds_of_the_same_people_as_after_reasoning(kb_of, tmp_path, name):
    kb = kb_of(FACTS)
    assert rules_of(name).evaluate(PEOPLE, kb).truth["yes"].tolist() == EXPECTED
    rules_of(name).write(tmp_path / "given.rules")
    kb.load(tmp_path / "given.rules")
    kb.reason()
    assert [kb.query(f"ASK {{ <{person}> a :yes }}") for person in PEOPLE] == EXPECTED


@pytest.mark.parametrize("name", ["a class", "a join"])
def test_a_rule_follows_aliases_on_an_endpoint(kb_of, endpoint_of, name):
    assert rules_of(name).evaluate(PEOPLE, endpoint_of(kb_of(FACTS))).truth["yes"].tolist() == EXPECTED


@pytest.mark.parametrize("name", ["a class", "a join"])
def test_an_exported_rule_follows_aliases(kb_of, name):
    kb, labels = kb_of(FACTS), ["no", "yes"] * 4
    model = SemanticClassifier(kb, "rules", rules=rules_of(name), max_depth=0, keep=[":dose", ":takes", ":gets"]).fit(
        PEOPLE, labels
    )
    found = kb.query(model.to_sparql()).set_index("entity")["prediction"]
    assert found[PEOPLE].tolist() == labels
