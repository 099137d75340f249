"""`owl:sameAs` and equivalent properties: one entity and one feature, each still equal to its own SPARQL."""

import random

import pytest

from semkb import FeatureMiner, InputError, SemanticClassifier, SemkbWarning, load_model

from .test_columns_equal_sparql import ENTITIES, assert_same, mined, oxigraph_answers, random_graph

EX = "http://example.org/"
PEOPLE, LABELS = [f":p{n}" for n in range(24)], [n % 2 for n in range(24)]


def two_sources(fact):
    """Each person's facts are two links away, stated in either direction."""
    return "".join(f":p{n} owl:sameAs :q{n} . :r{n} owl:sameAs :q{n} . :r{n} {fact(n)} .\n" for n in range(len(PEOPLE)))


def age(n):
    return f"{':age' if n < 12 else ':years'} {20 + n + 40 * (n % 2)}"


@pytest.mark.parametrize("seed", range(4))
def test_every_merged_column_equals_its_own_query(kb_of, seed):
    pick, nodes = random.Random(seed), [*(f"<{iri}>" for iri in ENTITIES), ":n0", ":n1", ":x", "_:b0", "_:b1"]
    lines = [
        ":size owl:equivalentProperty :note .",
        f":link owl:equivalentProperty {[':other', ':within'][seed % 2]} .",
    ]
    if seed:
        lines += [f"{pick.choice(nodes)} owl:sameAs {pick.choice(nodes)} ." for _ in range(7)]
        lines += ["_:b2 owl:sameAs _:b3 . :C1 owl:sameAs :C2 . :C0 owl:sameAs :C5 ."]
    kb = kb_of("\n".join([random_graph(seed), *lines]))
    miner, table = mined(kb, seed, max_depth=2, exclude=":C0" if seed == 2 else None)
    assert {"exists", "count", "sum", "latest"} <= {each.aggregate for each in miner.features_ if each.merging}
    for feature in miner.features_:
        assert_same(table[feature.name], feature, oxigraph_answers(kb, feature))
    assert table.equals(miner.transform(ENTITIES))


def test_facts_under_other_iris_and_properties_make_one_feature(kb_of, tmp_path):
    kb = kb_of(two_sources(age) + ":age owl:equivalentProperty :years .")
    table = FeatureMiner(kb, max_depth=1).fit_transform(PEOPLE, LABELS)
    assert table.to_dict("list") == {"age": [20 + n + 40 * (n % 2) for n in range(24)]}

    SemanticClassifier(kb, "tree").fit(PEOPLE, LABELS).save(tmp_path / "model")
    other = kb_of(":new owl:sameAs :alias . :alias :years 75 . :young :years 21 .")
    assert load_model(tmp_path / "model", other).predict([":new", ":young"]).tolist() == [1, 0]
    with pytest.raises(InputError, match="text and not an IRI"):
        load_model(tmp_path / "model", kb_of(':new owl:sameAs "alias" ; :age 3 .')).predict([":new"])


def test_a_neighbour_with_two_iris_counts_once(kb_of):
    kb = kb_of(two_sources(lambda n: f":owns :a{n}, :b{n}" + f", :c{n}" * (n % 2) + f" . :a{n} owl:sameAs :b{n}"))
    counts = FeatureMiner(kb, max_depth=1, significance=1).fit(PEOPLE, LABELS)
    both = next(feature for feature in counts.features_ if feature.aggregate == "count")
    assert counts.transform(PEOPLE[:2])[both.name].tolist() == [1, 2]


@pytest.mark.parametrize("leak", [lambda n: f':status "s{n % 2}"', lambda n: f"a :Group{n % 2}"])
def test_a_copy_of_the_label_under_another_iri_is_hidden(kb_of, leak):
    miner = FeatureMiner(kb_of(two_sources(leak))).fit(PEOPLE, LABELS)
    assert miner.summary_.hidden and not miner.features_


def test_same_as_is_not_followed_if_excluded_or_malformed(kb_of):
    assert not FeatureMiner(kb_of(two_sources(age)), exclude="owl:sameAs").fit(PEOPLE, LABELS).features_
    with pytest.warns(SemkbWarning, match="no owl:sameAs is followed"):
        miner = FeatureMiner(kb_of(two_sources(age) + ':p0 owl:sameAs "q0" .')).fit(PEOPLE, LABELS)
    assert miner.features_ and not any(feature.merging for feature in miner.features_)


@pytest.mark.parametrize(
    "later", [":new owl:sameAs :alias . :alias :age 75 .", ":new :years 75 . :years owl:equivalentProperty :age ."]
)
def test_a_model_follows_what_its_graph_gains_after_training(kb_of, tmp_path, later):
    kb = kb_of("".join(f":p{n} :age {20 + n + 40 * (n % 2)} .\n" for n in range(24)))
    miner = FeatureMiner(kb).fit(PEOPLE, LABELS)
    SemanticClassifier(kb, "tree").fit(PEOPLE, LABELS).save(tmp_path / "model")
    other = kb_of(f"{later} :young :age 21 . :old :age 80 .")
    assert miner.set_params(kb=other).transform([":new", ":young"])["age"].tolist() == [75, 21]
    model = load_model(tmp_path / "model", other)
    assert model.predict([":new", ":young", ":old"]).tolist() == [1, 0, 1]
    assert dict(other.query(model.to_sparql([":new", ":young"])).to_numpy().tolist()) == {
        f"{EX}new": 1,
        f"{EX}young": 0,
    }
    assert any(reason.facts for reason in model.explain(":new").reasons)
