"""Exported queries give `predict`'s answers on Oxigraph, rdflib and Virtuoso. The data is synthetic."""

import random
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from visits import EX, HIDDEN, PATHS, PEOPLE, QUERIES, REARRANGED, VISIT, step, visits_kb

from semkb import EASVMClassifier, Endpoint, InputError, SemanticClassifier, SemkbWarning, parse_rules
from semkb.features.columns import read_columns
from semkb.features.paths.combinations import Either, Fails
from semkb.features.paths.contains import Contains
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.has import Has
from semkb.features.paths.is_a import IsA
from semkb.features.paths.value import Is
from semkb.features.paths.within import Within
from semkb.features.queries.feature import fit_query
from semkb.models.fitted import Item, Outcome, Preceded, RuleList, Scorecard, features_of
from semkb.models.weighted import Machine, Machines, Scaled
from semkb.rules import conditions as c
from semkb.rules.truth import Evaluator

pytestmark = pytest.mark.filterwarnings("ignore::semkb.SemkbWarning")
LABELS = np.array(['a "quoted" \\u000A\nlabel', EX + "B", "é } #"], dtype=object)


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    return visits_kb(tmp_path_factory.mktemp("exports"))


@pytest.fixture(scope="module")
def answers(engine_with, kb):
    run = engine_with(kb)
    return lambda query: sorted((row["entity"], row["prediction"]) for row in run(query))


class Clinic:
    """Makes models by hand, so that every kind of feature and condition occurs."""

    def __init__(self, kb):
        self.X = kb.dataset("people")[0].drop(columns="who")
        self.model = SemanticClassifier(kb, "tree", max_depth=0).fit(self.X, np.arange(len(PEOPLE)) % 2)
        self.model.classes_, self.model.hidden_terms_ = LABELS, HIDDEN
        queried = [each for query, how in QUERIES for each in fit_query(kb, query, PEOPLE, HIDDEN, how)[0]]
        named = [replace(path, name=f"path {at}") for at, path in enumerate(PATHS)]
        self.values = self.model.feature_values(self.X, [*named, *queried, *read_columns(self.X)])[0]

    def test(self, feature, chance):
        seen = [value for value in self.values[feature].tolist() if not pd.isna(value)]
        if feature.kind == "category":
            return chance.choice([c.Compare(feature, "=", seen[0]), c.Among(feature, (seen[1],), (seen[2],))])
        symbol = "=" if feature.kind == "boolean" else chance.choice(["<", "<=", ">", ">="])
        # Thresholds on observed values are the hardest, but a query's means are not rounded.
        return c.Compare(feature, symbol, chance.choice(seen) + 1e-6 * (feature.name == "dose"))

    def condition(self, chance, depth=2):
        kind, feature = chance.randrange(7) if depth else 0, chance.choice(list(self.values))
        if kind < 2:
            return chance.choice([self.test(feature, chance)] * 6 + [c.Missing(feature), c.Unknown("it")])
        parts = tuple(self.condition(chance, depth - 1) for _ in range(3))
        rule = c.Holds(
            f"rule {chance.random()}", c.AnyOf((c.AllOf(parts[:2]), parts[2])) if kind % 2 else c.AllOf(parts)
        )
        graded = c.Compare(c.RuleFeature(rule, name="match"), chance.choice([">", "<="]), 0.4)
        exact = c.Compare(c.RuleFeature(rule, name="rule", kind="boolean"), "=", float(chance.random() < 0.5))
        return chance.choice(
            [c.Not(parts[0]), c.AtLeast(2, parts), c.Not(c.AtLeast(2, parts)), c.Not(rule), graded, exact]
        )

    def rule_list(self, conditions):
        outcomes = tuple(Outcome("", tuple(np.eye(3)[at % 3]), (0, 0, 0)) for at in range(len(conditions) + 1))
        return RuleList(tuple(c.Rule("", each) for each in conditions), outcomes)

    def check(self, fitted, answers, entities=None):
        self.model.learner_.model_ = fitted
        expected = sorted(zip(PEOPLE, self.model.predict(self.X), strict=True))
        assert answers(self.model.to_sparql(entities)) == expected, [each.name for each in features_of(fitted)]


@pytest.fixture(scope="module")
def clinic(kb):
    with warnings.catch_warnings(action="ignore", category=SemkbWarning):
        yield Clinic(kb)


def test_every_kind_of_feature(clinic, answers):
    chance, failures = random.Random(0), []
    for feature in clinic.values:
        test = clinic.test(feature, chance)
        try:
            clinic.check(clinic.rule_list([test, c.Not(test)]), answers)
        except AssertionError as error:
            failures.append(f"{feature!r}"[:60] + str(error)[:200])
    assert not failures, "\n".join(failures)


def node_tests(chance, of_visit, depth):
    def test():
        kind = chance.randrange(6 if depth else 2)
        if kind == 0:
            return IsA(EX + chance.choice(["Severe", "Mild"] if of_visit else ["Child", "Adult", "Person"]))
        if kind == 1 and of_visit:
            return Has(chance.choice([step("note", Contains("pain")), step("dose", Within(">", 0.25))]))
        if kind == 1:
            return chance.choice([Is(f"<{EX}p1>"), Has(step("knows", Is(f"<{EX}p0>"))), Has(VISIT, 2)])
        if kind == 2 and not of_visit:
            name, inverse = chance.choice([("visit", False), ("knows", False), ("knows", True)])
            onward = step(name, *node_tests(chance, name == "visit", depth - 1), inverse=inverse)
            return Has(onward, chance.choice([1, 1, 2]))
        if kind == 3:
            return Fails(node_tests(chance, of_visit, depth - 1))
        options = tuple(node_tests(chance, of_visit, depth - 1) for _ in range(chance.choice([2, 3])))
        return Either(options, chance.choice([1, 1, 2]))

    return tuple(test() for _ in range(chance.choice([1, 1, 2])))


def test_nested_tests_of_nodes(clinic, answers):
    chance = random.Random(0)
    for at in range(12):
        tests = node_tests(chance, False, 2)
        feature = PathFeature((step("knows", *tests),)) if at % 2 else PathFeature((), start=tests)
        clinic.check(clinic.rule_list([c.Compare(replace(feature, name=f"nested {at}"), "=", 1.0)]), answers)


def test_rearranged_paths(clinic, answers):
    for at, path in enumerate(REARRANGED):
        feature = replace(path, name=f"rearranged {at}")
        for value in sorted(set(clinic.model.feature_values(clinic.X, [feature])[0][feature].tolist()))[-2:]:
            test = c.Compare(feature, "=" if feature.kind == "boolean" else ">=", float(value))
            clinic.check(clinic.rule_list([test]), answers)


def test_a_single_entity(clinic, answers):
    clinic.model.learner_.model_ = clinic.rule_list([c.Compare(replace(PATHS[0], name="severe"), "=", 1.0)])
    for person, label in zip(PEOPLE[:6], clinic.model.predict(clinic.X), strict=False):
        assert answers(clinic.model.to_sparql([person])) == [(person, label)]


@pytest.mark.parametrize("seed", range(4))
def test_random_rule_lists_and_scorecards(clinic, answers, seed):
    chance = random.Random(seed)
    conditions = [clinic.condition(chance, 2 - (at > 0)) for at in range(3)]
    if seed % 2:
        items = tuple(Item(each, tuple(chance.choices(range(-1, 2), k=3)), (0, 0, 0)) for each in conditions)
        clinic.check(Scorecard(items, (0, 1, 1), 0.5), answers)
    else:
        clinic.check(clinic.rule_list(conditions), answers, PEOPLE if seed else "?entity a [ rdfs:subClassOf :Person ]")


@pytest.mark.parametrize("pairs", [[(0, None), (1, None), (2, None)], [(0, 1), (0, 2), (1, 2)]])
def test_linear_machines_with_ties_and_dates(clinic, answers, pairs):
    chance, features = random.Random(1), list(clinic.values)
    rule = c.RuleFeature(c.Holds("r", c.AllOf(tuple(clinic.test(each, chance) for each in features[3:6]))))
    dates = next(each for each in features if each.kind == "date")
    inputs = (
        *(clinic.test(each, chance) for each in features[3:9]),
        Scaled(rule, 0.5, 1 / 3),
        Scaled(dates, 1.583e9, 1e5),
    )
    machines = tuple(Machine(*pair, tuple(chance.choices([0.0, 0.1, 0.2, -0.3], k=len(inputs))), 0.1) for pair in pairs)
    clinic.check(Machines(inputs, machines, 3, 1.0), answers)
    duel = Machines(inputs, (Machine(1, 0, machines[0].weights, -0.1),), 2, 1.0)
    clinic.check(Preceded((c.Rule("", inputs[0]),), (1,), duel, (0, 2), 3), answers)


@pytest.mark.parametrize("learner", ["tree", "rules", "scorecard", "ksvm"])
def test_trained_models(kb, answers, learner):
    rules = parse_rules(f"@prefix : <{EX}> .\n:visit(?x, ?a) ^ :visit(?x, ?b) ^ :dose(?a, ?d) ^ :dose(?b, ?e) ^ "
                        "swrlb:lessThan(?d, ?e) -> target(?x, varied)")  # fmt: skip
    doses = kb.query("SELECT ?p (COUNT(DISTINCT ?d) AS ?n) { ?p :visit/:dose ?d } GROUP BY ?p")
    labels = np.where(np.isin(PEOPLE, doses["p"][doses["n"] > 1]), "varied", "steady")
    mining = {"max_features": 12}
    model = SemanticClassifier(kb, learner, rules=rules, max_depth=2, mining=mining).fit(PEOPLE, labels)
    assert len(set(model.predict(PEOPLE))) == 2
    assert answers(model.to_sparql()) == sorted(zip(PEOPLE, model.predict(PEOPLE), strict=True))


@pytest.mark.parametrize("seed", [*range(12), 34, 36])
def test_rule_text_alone_predicts_as_the_model_does(clinic, kb, seed):
    chance = random.Random(seed)
    clinic.model.learner_.model_ = clinic.rule_list([clinic.condition(chance) for _ in range(3)])
    expected = clinic.model.predict(clinic.X)
    rules = parse_rules(str(clinic.model.to_rules()))
    again = SemanticClassifier(kb, rules=rules, exclude=[":label", ":Secret"], max_depth=0).fit(
        clinic.X, LABELS[np.arange(24) % 3]
    )
    evaluator = Evaluator(*again.feature_values(clinic.X, again.theory_.features))
    fired = again.theory_.verdicts(evaluator, LABELS.tolist())[0]
    assert fired.tolist() == (expected[:, None] == LABELS).tolist()


def test_a_kernel_is_refused(kb):
    X = kb.dataset("people")[0][["age"]]
    with pytest.raises(InputError, match="kernel rbf"):
        EASVMClassifier(kernel="rbf").fit(X, X["age"] > 10).to_sparql(kb=kb)


def test_an_endpoint_gives_the_same_explanation_and_runs_the_export(kb, oxigraph):
    labels = np.isin(PEOPLE, kb.query("SELECT ?p { ?p :visit/a :Crisis }")["p"])
    model = SemanticClassifier(kb, "tree", max_depth=2).fit(PEOPLE, labels)
    local = model.explain(person := PEOPLE[labels.argmax()])
    model.kb = Endpoint(*oxigraph(kb.triples()))
    (here, *_), (there, *_) = local.reasons, model.explain(person).reasons
    assert [fact.text for fact in there.facts] == [fact.text for fact in here.facts] != []
    assert "127.0.0.1" in there.facts[0].sources[0]
    assert dict(model.kb.query(model.to_sparql()).to_numpy()) == dict(zip(PEOPLE, labels, strict=True))
