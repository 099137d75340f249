"""Whatever name semkb prints for a term is accepted wherever a term is named."""

import pandas as pd
import pytest

from semkb import Endpoint, FeatureMiner, InputError, SemanticClassifier, parse_rules

EX = "http://example.org/"
THINGS, KINDS = [f"{EX}m{number}" for number in range(24)], ["yes", "no"] * 12
LONG = "An atom with eight protons that is found in water and in the air that we breathe"
PREFIXES = "@prefix schema: <http://schema.org/> . @prefix dc: <http://purl.org/dc/terms/> ."
LABELLINGS = {
    "Oxygen": ':C8 schema:name "Oxygen" .',
    "Zuurstof": ':C8 dc:title "Zuurstof"@nl .',
    "preferred one": ':C8 skos:prefLabel "preferred\\n one"@en ; rdfs:label "other"@en ; schema:name "Sauerstoff"@de .',
    LONG[:57] + "...": f':C8 rdfs:label "{LONG}" .',
    "Atom (C8)": ':C8 rdfs:label "Atom" . :C1 rdfs:label "Atom" .',
    "C8": "",
}


@pytest.fixture(params=["local", "endpoint"])
def molecules(request, kb_of):
    def build(labels):
        facts = (f":m{n} :hasAtom [ a :C{1 if n % 2 else 8} ] ; :p9 :{kind} ." for n, kind in enumerate(KINDS))
        kb = kb_of(PREFIXES + labels + "\n".join(facts) + ":m0 :hasAtom [ a :C1 ] . :m2 :hasAtom [ a :C1 ] .")
        return kb if request.param == "local" else Endpoint(*request.getfixturevalue("oxigraph")(kb.triples()))

    return build


def mined_names(kb, **options):
    return [feature.name for feature in FeatureMiner(kb, **options).fit(THINGS, KINDS).features_]


@pytest.mark.parametrize("name", LABELLINGS)
def test_a_printed_name_is_accepted_by_exclude_keep_target_and_rules(molecules, name):
    kb, printed = molecules(LABELLINGS[name]), f"has atom some {name}"
    assert printed in mined_names(kb)
    assert printed not in mined_names(kb, exclude=name) + mined_names(kb, target=name)
    assert printed in mined_names(kb, exclude=f"{EX}C8", keep=name)
    assert f"{EX}C8" in SemanticClassifier(kb, "tree", exclude=name).fit(THINGS, KINDS).hidden_
    rules = parse_rules(f"""('has atom' some '{name}')(?m) -> oxide(?m)""")
    assert rules.evaluate(THINGS, kb).truth["oxide"].tolist() == [True, False] * 12


def test_a_head_and_a_target_go_by_the_same_labels(molecules):
    kb = molecules(':Oxide skos:prefLabel "an oxide" ; a owl:Class . :p9 schema:name "burns" .')
    rules = parse_rules(f"@prefix : <{EX}> .\n(:hasAtom some :C8)(?m) -> :Oxide(?m)\n:Oxide(?m) -> burns(?m, :yes)")
    assert "an oxide" in rules.evaluate(THINGS, kb).truth
    assert SemanticClassifier(kb, "tree", target="burns", rules=rules).fit().predict(THINGS[:1]) == [f"{EX}yes"]


def test_a_name_that_two_terms_share_is_refused(molecules):
    with pytest.raises(InputError, match="could be"):
        mined_names(molecules(':C8 schema:name "Atom" . :C1 rdfs:label "Atom" .'), exclude="Atom")


def test_no_test_names_an_excluded_individual(kb_of):
    homes = (f":m{n} :home :{'h0' if n % 2 else f'h{1 + n % 3}'} ." for n in range(24))
    kb = kb_of(PREFIXES + ':h0 schema:name "North Pole" .' + "\n".join(homes))
    assert "home = North Pole" in mined_names(kb)
    model = SemanticClassifier(kb, "tree", exclude="North Pole", max_depth=1).fit(THINGS, KINDS)
    assert "North Pole" not in str(model) and model.hidden_ == {f"{EX}h0": "it is excluded"}


@pytest.mark.parametrize("name", ["pain_level", "painLevel", "Pain-Level", " pain level "])
def test_a_column_is_found_as_a_rule_finds_it(name):
    table = pd.DataFrame({"pain level": [1, 9, 2, 8] * 6, "age": [30, 40, 50] * 8, "is ill": ["no", "yes"] * 12})
    assert parse_rules(f"bad :- '{name.strip()}' > 5.").evaluate(table).truth["bad"].sum() == 12
    model = SemanticClassifier(None, "tree", target="is_ill", exclude=name).fit(table)
    assert model.hidden_ == {"pain level": "it is excluded", "is ill": "it is the target"}


def test_a_name_that_fits_two_columns_is_refused():
    table = pd.DataFrame({"pain level": range(24), "pain_level": [1, 2, 3] * 8, "kind": KINDS})
    with pytest.raises(InputError, match="could be the column 'pain level' or 'pain_level'"):
        SemanticClassifier(target="kind", exclude="Pain Level").fit(table)


def test_an_individual_with_the_very_name_wins_over_a_property_spelt_alike(kb_of):
    atoms = (f":m{n} :hasAtom :I{1 if n % 2 else 8} ." for n in range(24))
    kb = kb_of(':I8 rdfs:label "Oxygen" . :other :oxygen 1 . ' + " ".join(atoms))
    assert not [name for name in mined_names(kb, exclude="Oxygen") if "= Oxygen" in name]


@pytest.mark.parametrize("name", [f"size ({EX}size)", "rdf: size"])
def test_rules_take_a_name_that_holds_an_iri_or_a_prefix(kb_of, name):
    kb = kb_of(':m0 :size 5 ; <http://other.org/size> 1 . :size rdfs:label "rdf: size" .')
    rules = parse_rules(f"'{name}'(?x, ?n) ^ swrlb:greaterThan(?n, 3) -> Large(?x)")
    assert rules.evaluate(THINGS[:1], kb).truth["Large"].tolist() == [True]
