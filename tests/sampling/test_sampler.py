import datetime
import operator

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from imblearn.utils.estimator_checks import estimator_checks_generator
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

from semkb import InputError, KnowledgeSampler, SemanticClassifier, SemkbWarning, read_rules

pytestmark = pytest.mark.filterwarnings("ignore::semkb.SemkbWarning")
Y = np.array(["rare"] * 4 + ["common"] * 56)
SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@pytest.fixture
def table():
    random = np.random.RandomState(0)
    columns = {
        "size": random.rand(60) * 10,
        "count": random.randint(0, 10, 60),
        "colour": random.choice(list("rgb"), 60),
    }
    return pd.DataFrame(columns | {"free": random.rand(60)})


def random_rule(random, depth, lines):
    """The text of a condition and a function for its truth. The rules that it rests on are added to `lines`."""
    kind = random.randint(2) if depth == 0 else random.randint(2, 6)
    if kind == 0:
        column, sign, cut = random.choice(["size", "count"]), random.choice(list(SIGNS)), random.randint(-2, 24) / 2
        return f"{column} {sign} {cut}", lambda rows: SIGNS[sign](rows[column], cut)
    if kind == 1:
        names = list(random.choice(list("rgb"), random.randint(1, 3), replace=False))
        return f"colour in {{{', '.join(names)}}}", lambda rows: rows["colour"].isin(names)
    texts, truths = zip(*(random_rule(random, random.randint(depth), lines) for _ in range(3)), strict=True)
    head = f"h{len(lines)}"
    bodies = {3: texts, 4: [f"2 of ({', '.join(texts)})"]}.get(kind, [", ".join(texts)])
    lines += [f"{head} :- {body}." for body in bodies]
    least = {3: 1, 4: 2}.get(kind, 3)
    return (
        f"not({head})" if kind == 5 else head,
        lambda rows: (sum(t(rows) * 1 for t in truths) >= least) != (kind == 5),
    )


@pytest.mark.parametrize("seed", range(60))
def test_every_virtual_row_satisfies_its_rule_unless_no_row_can(table, seed):
    lines = []
    text, holds = random_rule(np.random.RandomState(seed), 3, lines)
    sampler = KnowledgeSampler("\n".join([*lines, f"rare :- {text}."]), neighbours=bool(seed % 2), tolerance=1)
    grid = pd.MultiIndex.from_product([np.arange(-8, 52) / 4, range(-3, 14), list("rgb")])
    labels = np.where(holds(table) & (holds(table).cumsum() < 4), "rare", "common")
    sampler.set_params(sampling_strategy={"rare": 50})
    if not holds(grid.to_frame(name=["size", "count", "colour"])).any():
        with pytest.raises(InputError, match="No row can be made from the rule 'rare'"):
            sampler.fit_resample(table, labels)
        return
    # Only rows that meet the rule are rare, and no other row meets it, so none of it is set aside.
    kept = (labels == "rare") | ~holds(table)
    X, y = sampler.fit_resample(table[kept], labels[kept])
    virtual = X.loc[sampler.virtual_.index]
    assert np.sum(y == "rare") == 50 and holds(virtual).all() and (sampler.virtual_["rule"] == "rare").all()
    assert set(virtual["colour"]) <= set("rgb") and (virtual["count"] % 1 == 0).all()


def test_necessary_conditions_and_ranges_of_the_ontology_hold(table, kb_of):
    def between(low, high):
        facets = f"( [ xsd:minInclusive {low} ] [ xsd:maxInclusive {high} ] )"
        return f"[ a rdfs:Datatype ; owl:onDatatype xsd:decimal ; owl:withRestrictions {facets} ]"

    kb = kb_of(f"""
        :size a owl:DatatypeProperty ; rdfs:range {between(0, 9.2)} . :count a owl:DatatypeProperty .
        :rare a owl:Class ; rdfs:subClassOf
            [ a owl:Restriction ; owl:onProperty :count ; owl:someValuesFrom {between(2, 3)} ] .
    """)
    X, _ = KnowledgeSampler(read_rules(kb, "rare :- size > 9."), neighbours=False).fit_resample(table, Y)
    assert X["size"][60:].between(9, 9.2, "right").all() and set(X["count"][60:]) == {2, 3} and len(X) == 112


def test_what_no_rule_covers_lies_between_the_recorded_parents_and_the_input_stays(table):
    before, sampler = table.copy(), KnowledgeSampler("rare :- size > 5.")
    X, y = sampler.fit_resample(table, pd.Series(Y, name="kind"))
    ends = table["free"].to_numpy()[sampler.virtual_[["parent", "other_parent"]].to_numpy(int)]
    assert X["free"][60:].between(ends.min(axis=1) - 1e-12, ends.max(axis=1) + 1e-12).all()
    assert (Y[sampler.virtual_["parent"]] == "rare").all() and y.name == "kind"
    assert table.equals(before) and X[:60].equals(before) and X.equals(sampler.fit_resample(table, Y)[0])


def test_few_rows_pass_on_their_signs_but_not_their_accidents(table):
    table = table.assign(sign=Y == "rare", accident=np.arange(60) % 7 < 4, size=np.where(Y == "rare", 6, table["size"]))
    virtual = KnowledgeSampler("rare :- size > 5.").fit_resample(table, Y)[0][60:]
    assert virtual["sign"].all() and 0.5 < virtual["accident"].mean() < 1


@pytest.mark.parametrize(("n_rare", "n_common"), [(1, 20), (0, 20), (0, 0)])
def test_one_rare_row_is_enough_and_so_is_none(table, n_rare, n_common):
    rows = table[: n_rare + n_common].assign(size=lambda t: np.where(t.index < n_rare, 20.0, t["size"]))
    sampler = KnowledgeSampler("rare :- size > 15.", sampling_strategy={"rare": 9})
    X, y = sampler.fit_resample(rows, np.array(["rare"] * n_rare + ["common"] * n_common, dtype=object))
    assert np.sum(y == "rare") == 9 and (X["size"][y == "rare"] > 15).all()


@pytest.mark.parametrize(
    ("policy", "conditions", "rows"),
    [
        ("rules", ["b is above 0"], []),
        ("either", ["b is above 0"], [0]),
        ("rows", [], [0, 1, 2, 3]),
        ("both", ["a is above 0", "b is above 0"], [0, 1, 2, 3]),
    ],
)
def test_each_policy_sets_aside_its_side(policy, conditions, rows):
    table = pd.DataFrame({"a": [-1, 1, 1, 1, 1] + [-2] * 9, "b": [1, -1, -1, -1, 1] + [-2] * 9})
    sampler = KnowledgeSampler("rare :- a > 0, b > 0.", on_conflict=policy)
    with pytest.warns(SemkbWarning, match="Set aside"):
        X, y = sampler.fit_resample(table, np.array(["rare"] * 5 + ["common"] * 9))
    assert [each.condition for each in sampler.set_aside_.rules] == conditions
    assert sorted(sampler.set_aside_.rows) == rows == sorted(set(range(14)) - set(sampler.sample_indices_))
    assert np.sum(y == "rare") == 9 and len(X) == 18


def test_a_rule_that_fits_the_other_class_is_set_aside_whole(table):
    sampler = KnowledgeSampler("wrong: rare :- size < 50.").fit(table.assign(size=np.where(Y == "rare", 99, 1)), Y)
    assert "Set aside: the rule wrong (it holds more often" in sampler.summary()
    assert "52 between real rows of rare" in sampler.summary()


def test_columns_keep_their_types(table):
    count = table["count"]
    moments = pd.Timestamp("2020-01-01 05:00") + pd.to_timedelta(count, unit="D")
    table = table.assign(
        small=count.astype("int8"),
        gaps=count.astype("Int64").mask(count > 4),
        flag=count > 4,
        ordered=pd.Categorical(count, ordered=True),
        zoned=moments.dt.tz_localize("Europe/Paris"),
        day=moments.dt.date,
        moment=moments.astype(object),
        span=pd.to_timedelta(count, unit="h"),
    )
    X, _ = KnowledgeSampler("rare :- size > 5.").fit_resample(table, Y)
    assert X.dtypes.equals(table.dtypes) and X["gaps"][60:].isna().any()
    assert type(X["day"].iloc[-1]) is datetime.date and isinstance(X["moment"].iloc[-1], datetime.datetime)
    wide, _ = KnowledgeSampler("rare :- small > 200.", neighbours=False).fit_resample(table, Y)
    assert (wide["small"][60:] > 200).all()


@pytest.mark.parametrize("rule", ["rare :- colour_r = false.", "rare :- size > 5."])
@pytest.mark.parametrize("neighbours", [True, False])
def test_one_hot_groups_stay_consistent(table, rule, neighbours):
    X, _ = KnowledgeSampler(rule, neighbours=neighbours).fit_resample(pd.get_dummies(table), Y)
    assert len(X) == 112 and (X.filter(like="colour_").sum(axis=1) == 1).all()


def test_sequences_are_written_back_whole():
    table = pd.DataFrame({"dna": ["".join(row) for row in np.random.RandomState(0).choice(list("ACGT"), (60, 4))]})
    rules = read_rules("rare :- @1 = G, @3 in {A, T}.").mapped({"columns": {"dna": {"positions": "@1..@4"}}})
    X, _ = KnowledgeSampler(rules, neighbours=False).fit_resample(table, Y)
    assert len(X) == 112 and X["dna"][60:].str.fullmatch("G[ACGT][AT][ACGT]").all()


@pytest.mark.parametrize(
    ("strategy", "message"), [({"common": 3}, "asks for 3 rows of common"), ({"rar": 9}, "names 'rar'.*rare")]
)
def test_a_wrong_strategy_is_named(table, strategy, message):
    with pytest.raises(InputError, match=message):
        KnowledgeSampler(sampling_strategy=strategy).fit_resample(table, Y)


def test_in_a_pipeline_on_arrays_it_lets_the_rare_class_be_found():
    X = np.linspace(0, 1, 60)[::-1, None]
    model = make_pipeline(KnowledgeSampler("rare :- x0 > 0.9."), LogisticRegression()).fit(X, Y)
    assert model.predict(X[:4]).tolist() == ["rare"] * 4 and "rare" not in LogisticRegression().fit(X, Y).predict(X)


def test_the_classifier_balances_with_the_same_rules(table):
    table["size"] = np.where(Y == "rare", 20, table["size"])
    model = SemanticClassifier(None, "tree", rules="rare :- size > 15.", sampler=True, learn_from_rules=False)
    assert model.fit(table, Y).sampler_.virtual_["rule"].tolist() == ["rare"] * 52
    assert (model.predict(table) == Y).all()


def test_the_conventions_of_scikit_learn_and_imbalanced_learn_hold():
    check_estimator(KnowledgeSampler(), on_skip=None)
    for sampler, check in estimator_checks_generator(KnowledgeSampler()):
        # Rules name labels, which a matrix of 0 and 1 does not have.
        if "multiclass_ova" not in repr(check):
            check(sampler)


def test_a_rule_that_contradicts_itself_is_named_and_not_trimmed(table):
    typo = "typo: rare :- size > 6, size < 0.1, free >= 0.\n"
    with pytest.raises(InputError, match=r"'typo'.* contradicts itself"):
        KnowledgeSampler(typo).fit_resample(table, Y)
    sampler = KnowledgeSampler(typo + "rare :- colour != r, size > 100, free >= 0.").fit(table, Y)
    assert [each.rule for each in sampler.set_aside_.rules if "contradicts" in each.reason] == ["typo"]
    assert "typo" not in set(sampler.virtual_["rule"])
