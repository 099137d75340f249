import re

import pandas as pd
import pytest

from semkb import KnowledgeBase, parse_rules, read_rules
from semkb.demo.headache import NAMESPACE, PATIENTS, synthetic_clinic
from semkb.errors import InputError
from semkb.resources import shipped
from semkb.rules.compile.theory import compile_theory
from semkb.rules.conditions import AtLeast, descendants
from semkb.rules.evaluation import data_of

FOLDER = shipped("ontologies")
ICHD = [FOLDER / "headache.ttl", FOLDER / "ichd.ttl"]


def theory(name):
    return read_rules(FOLDER / f"{name}.rules").mapped(FOLDER / f"{name}.toml")


def sequences(path):
    return pd.read_csv(path, names=["class", "name", "sequence"]).apply(lambda cells: cells.str.strip())


def counts(audit):
    return {row.rule: (row.covers, row.right) for row in audit.rules.itertuples() if row.kind == "sufficient"}


@pytest.fixture(scope="module")
def splice(shared_data):
    table = sequences(shared_data / "splice" / "splice.data.gz")
    return table[table["sequence"].str.fullmatch("[ACGT]+")]


def test_the_splice_rules_fire_on_the_known_rows(splice):
    assert len(splice) == 3175
    assert counts(theory("splice").audit(splice, target="class")) == {"donor": (31, 31), "acceptor": (165, 143)}


def test_table_1_of_the_paper_parses_as_printed(splice, shared_data):
    paper = (shared_data.parent / "papers" / "holloway-shekhar.txt").read_text(encoding="utf-8")
    printed = parse_rules(paper[paper.index("donor :- ") : paper.index("The notation @-2")])
    assert len(printed) == len(theory("splice")) == 29
    ours, theirs = (rules.mapped(FOLDER / "splice.toml").evaluate(splice) for rules in (theory("splice"), printed))
    pd.testing.assert_frame_equal(ours.match, theirs.match)


@pytest.mark.parametrize("suffix", [".owl", ".swrl"])
def test_the_splice_rules_in_plain_swrl_fire_on_the_same_rows(splice, suffix, tmp_path):
    theory("splice").write(path := tmp_path / f"splice{suffix}")
    found = counts(read_rules(path).mapped(FOLDER / "splice.toml").audit(splice, target="class"))
    assert found == {"donor": (31, 31), "acceptor": (165, 143)}


def test_the_undefined_head_in_the_uci_theory_gets_suggestions(splice, shared_data):
    text = (shared_data / "splice" / "splice.theory").read_text()
    rules = parse_rules(text[text.index("% Prolog") : text.index("For i from")]).mapped(FOLDER / "splice.toml")
    with pytest.raises(InputError, match=r"rules:\d+: IE: 'IE-stop' is no column.*Did you mean.*'IE-stop\d'"):
        rules.evaluate(splice)


def test_the_promoter_rules_equal_the_uci_theory_and_fire_on_no_row(shared_data):
    table = sequences(shared_data / "promoters" / "promoters.data")
    text = (shared_data / "promoters" / "promoters.theory").read_text().split("\n", 1)[1]
    uci = parse_rules(re.sub(r"(p-\d+) ([acgt])", r"\1=\2", text)).mapped(FOLDER / "promoters.toml")
    ours, theirs = theory("promoters").evaluate(table, by="rule"), uci.evaluate(table, by="rule")
    pd.testing.assert_frame_equal(ours.match, theirs.match)
    assert not ours.truth["promoter"].any() and ours.truth.any().sum() > 5


def test_the_pima_rules_cover_the_known_rows(shared_data):
    names = "pregnancies,glucose,pressure,skin,insulin,bmi,pedigree,age,class".split(",")  # noqa: SIM905
    table = pd.read_csv(shared_data / "pima" / "pima-indians-diabetes.csv", names=names)
    as_it_stands = read_rules(FOLDER / "pima.rules").predicting({"diabetic": 1, "healthy": 0})
    assert as_it_stands.audit(table, target="class").rules["covers"].tolist() == [216, 53, 480, 39, 66, 197, 291, 140]
    normal = theory("pima").audit(table, target="class").rules.set_index("rule").loc["normal glucose"]
    assert (normal["covers"], normal["unknown"]) == (475, 5)


def test_the_ichd_criteria_on_migbase_equal_a_reading_by_hand(shared_data):
    table = pd.read_csv(shared_data / "headache" / "migbase.csv")
    yes, rules = table == "yes", read_rules(*ICHD).mapped(FOLDER / "migbase.toml")
    sick, shy = yes["nausea"] | yes["vomitting"], yes["photophobia"] & yes["phonophobia"]
    traits = [table["location"] != "bilateral", table["characterisation"] == "pulsating", table["severity"] != "mild"]
    migraine = (table["durationGroup"] == "H") & (sum([*traits, yes["aggravation"]]) >= 2) & (sick | shy)
    traits = [table["location"] == "bilateral", table["characterisation"] == "pressing", table["severity"] != "severe"]
    tension = table["durationGroup"].isin([*"FGHI"]) & (sum([*traits, ~yes["aggravation"]]) >= 2) & ~sick & ~shy
    found = counts(rules.audit(table, target="CLASS"))
    assert found["MigraineWithoutAuraAttack"] == (migraine.sum(), (migraine & (table["CLASS"] == "migraine")).sum())
    assert found["TensionTypeAttack"] == (tension.sum(), (tension & (table["CLASS"] == "tension")).sum())
    assert found["ClusterAttack"] == (32, 32)

    _, data = data_of(rules, table.drop(columns="CLASS"), None)
    compiled = compile_theory(rules, data, ["cluster", "migraine", "tension"], ["CLASS"])
    assert {rule.head for rule in compiled.rules if rule.necessary} == {"cluster", "migraine", "tension"}
    k_of_n = {(c.k, len(c.parts)) for c in descendants(r.body for r in compiled.rules) if isinstance(c, AtLeast)}
    assert (2, 4) in k_of_n


def test_the_evaluator_and_the_reasoner_give_demo_patients_the_same_diagnoses(tmp_path):
    (tmp_path / "clinic.ttl").write_text(synthetic_clinic(60, undiagnosed=60))
    kb = KnowledgeBase()
    kb.load(*ICHD, tmp_path / "clinic.ttl")
    assert kb.rules().problems == ()
    patients = [f"{PATIENTS}patient{number:03}" for number in range(1, 61)]
    truth = kb.rules().evaluate(patients).truth
    assert not kb.reason(closed_world=True).inconsistencies
    for label, name in (("migraine", "Migraine"), ("tension-type headache", "TensionTypeHeadache")):
        inferred = set(kb.query(f"SELECT ?p {{ ?p <{NAMESPACE}diagnosis> <{NAMESPACE}{name}> }}")["p"])
        assert inferred == set(truth.index[truth[f"diagnosis = {label}"].fillna(False)]) != set()
