import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score

from semkb import InputError, KnowledgeBase, RuleListClassifier, SemanticClassifier, SemkbWarning, load_model
from semkb.evaluation.scoring import cross_validated

EX = "http://example.org/"
N = 60
ENTITIES = [f"{EX}p{i}" for i in range(N)]
HAS_DOG = np.arange(N) % 3 == 0
LABELS = np.where(HAS_DOG, "walker", "sitter").astype(object)
PETS = (
    ':Pug rdfs:subClassOf :Dog . :Dog rdfs:label "dog"@en, "hond"@nl . :walker rdfs:label "goes walking" .'
    + "".join(
        f":p{i} a :Person ; :owns [ a {(':Pug', ':Dog')[i % 2] if HAS_DOG[i] else ':Cat'} ], [ a :Cat ] .\n"
        for i in range(N)
    )
)
STATED = "".join(f":p{i} :habit :{label} .\n" for i, label in enumerate(LABELS[:-6]))


@pytest.mark.parametrize("learner", ["auto", "tree", "rules", "scorecard", RuleListClassifier(max_tests=3)])
def test_fit_print_save_and_predict(kb_of, learner, tmp_path):
    model = SemanticClassifier(kb_of(PETS), learner, language="nl").fit(ENTITIES[:45], LABELS[:45])
    assert model.score(ENTITIES[45:], LABELS[45:]) == 1
    assert "hond" in str(model) or "Cat" in str(model)

    model.save(tmp_path / "model.semkb")
    other = kb_of(":new :owns [ a :Pug ], [ a :Cat ] . :old :owns [ a :Cat ], [ a :Cat ] . :Pug rdfs:subClassOf :Dog .")
    loaded = load_model(tmp_path / "model.semkb", other)
    assert str(loaded) == str(model)
    assert loaded.predict([":new", ":old"]).tolist() == ["walker", "sitter"]
    with pytest.raises(InputError, match=r"reads features from a graph|needs a knowledge base"):
        load_model(tmp_path / "model.semkb").predict(ENTITIES)


def test_labels_from_a_property(kb_of):
    model = SemanticClassifier(kb_of(PETS + STATED), "tree", target="habit").fit()
    assert model.hidden_ == {EX + "habit": "it is the target"}
    assert model.predict(ENTITIES[-6:]).tolist() == [EX + label for label in LABELS[-6:]]
    assert "goes walking (18 of 18)" in str(model)
    with pytest.warns(SemkbWarning, match="6 of 60 rows have no label"):
        clone(model).fit(ENTITIES)


def test_labels_from_classes(kb_of):
    kb = kb_of(PETS + STATED.replace(":habit", "a"))
    one = SemanticClassifier(kb, "tree", target=":walker").fit(ENTITIES[:-6])
    assert one.predict(ENTITIES).tolist() == HAS_DOG.tolist()
    assert one.class_names_ == ["not goes walking", "goes walking"]
    several = SemanticClassifier(kb, "tree", target=[":walker", ":sitter"]).fit()
    assert several.predict(ENTITIES).tolist() == [EX + label for label in LABELS]
    with pytest.raises(InputError, match="non-members"):
        SemanticClassifier(kb, target=":walker").fit()


def test_an_entity_with_several_labels_is_named(kb_of):
    with pytest.raises(InputError, match=r"p0 has several labels \(sitter, walker\)"):
        SemanticClassifier(kb_of(PETS + STATED + ":p0 :habit :sitter ."), target="habit").fit()
    with pytest.raises(InputError, match="p0 has several labels"):
        SemanticClassifier(kb_of(PETS)).fit([*ENTITIES, ENTITIES[0]], [*LABELS, "sitter"])


def test_a_mistyped_target_is_an_error(kb_of):
    with pytest.raises(InputError, match="habit"):
        SemanticClassifier(kb_of(PETS + STATED), target="habbit").fit(ENTITIES, LABELS)


def survey():
    """The label needs both the graph and the table."""
    age = np.random.RandomState(0).choice([25, 30, 60, 70], N)
    labels = np.where(HAS_DOG & (age < 50), "runs", "rests")
    table = {"id": np.arange(N), "who": ENTITIES, "name": [f"n{i}" for i in range(N)], "age": age}
    return pd.DataFrame(table | {"code": (labels == "runs") * 7, "sport": labels})


def test_a_tables_columns_join_the_mined_features_but_identifiers_and_copies_do_not(kb_of):
    model = SemanticClassifier(kb_of(PETS), "tree", target="sport").fit(survey())
    assert set(model.hidden_) == {"id", "name", "code", "sport"}
    assert {type(feature).__name__ for feature in model.features_} == {"Column", "PathFeature"}
    assert model.score(survey()[["age", "who"]], survey()["sport"]) == 1
    with pytest.raises(InputError, match="column 'age'"):
        model.predict(ENTITIES)


def test_exclude_and_keep_cover_columns_and_properties(kb_of):
    model = SemanticClassifier(kb_of(PETS), "tree", target="sport", exclude=["age", "owns"])
    assert model.fit(survey()).n_tests_ == 0
    assert [feature.name for feature in model.set_params(keep="code").fit(survey()).features_] == ["code"]
    for wrong, near in (("agee", "age"), ("ownz", "owns")):
        with pytest.raises(InputError, match=f"{wrong}.*{near}"):
            model.set_params(exclude=wrong).fit(survey())


def test_a_table_alone_needs_no_graph():
    table = survey().assign(dog=HAS_DOG)
    assert SemanticClassifier(learner="rules", target="sport").fit(table).score(table, table["sport"]) == 1


def test_a_stored_dataset_trains_without_leaking_and_predicts_new_rows():
    kb = KnowledgeBase()
    table = survey().assign(dog=HAS_DOG).drop(columns="who")
    kb.add_dataset(table, "survey", entity="name", target="sport")
    model = SemanticClassifier(kb, "tree").fit(*kb.dataset("survey"))
    assert {feature.name for feature in model.features_} == {"age", "dog"}
    assert model.predict(pd.DataFrame({"age": [20, 80], "dog": True})).tolist() == ["runs", "rests"]


def test_query_columns_train_without_mining_and_are_saved(kb_of, tmp_path):
    query = tmp_path / "dogs.rq"
    query.write_text(
        "SELECT ?entity (COUNT(?pet) AS ?dogs) { ?entity :owns ?pet . ?pet a/rdfs:subClassOf* :Dog } GROUP BY ?entity"
    )
    kb = kb_of(PETS)
    SemanticClassifier(kb, "tree", queries=query, max_depth=0).fit(ENTITIES, LABELS).save(tmp_path / "m.semkb")
    query.unlink()
    loaded = load_model(tmp_path / "m.semkb", kb)
    assert "dogs is 1 or more" in str(loaded)
    assert loaded.score(ENTITIES, LABELS) == 1


def test_queries_cannot_count_the_label(kb_of):
    kb = kb_of(PETS + "".join(f":p{i} a :Walker ." for i in np.flatnonzero(HAS_DOG)))
    assert SemanticClassifier(kb, target=":Walker", queries="degree", max_depth=0).fit(ENTITIES).n_tests_ == 0


def test_any_classifier_can_learn_but_not_be_saved(kb_of, tmp_path):
    table = survey().assign(age=lambda t: t["age"].where(t.index > 3), town=["a", "b", None] * 20)
    model = SemanticClassifier(kb_of(PETS), LogisticRegression(max_iter=1000), target="sport").fit(table)
    assert model.score(table, table["sport"]) > 0.9
    assert model.predict_proba(table).shape == (N, 2)
    with pytest.raises(InputError, match="cannot be saved"):
        model.save(tmp_path / "m.semkb")


def test_a_parallel_grid_search(kb_of):
    model = SemanticClassifier(kb_of(PETS), "tree")
    search = GridSearchCV(model, {"max_depth": [0, 1]}, cv=2, n_jobs=2, error_score="raise").fit(ENTITIES, LABELS)
    assert (search.best_params_, search.best_score_) == ({"max_depth": 1}, 1)


def test_a_feature_that_all_but_decides_the_label_is_noticed():
    rating = np.random.RandomState(0).rand(90)
    table = pd.DataFrame({"rating": rating, "other": rating[::-1]})
    labels = np.digitize(rating, [0.3, 0.7])
    assert SemanticClassifier(learner="tree").fit(table, labels).decisive_.term == "rating"
    assert SemanticClassifier(learner="tree", exclude="rating").fit(table, labels).decisive_ is None


def test_random_labels_score_no_better_than_chance(kb_of):
    draw = np.random.RandomState(0)
    kb = kb_of("".join(f":p{i} :likes :t{t} ." for i in range(N) for t in range(150) if draw.rand() < 0.3))
    labels = draw.permutation(N) % 2
    model = SemanticClassifier(kb, "scorecard", max_depth=1, max_tests=10)
    # Repeated rows would be recognised if they fell in different folds.
    assert cross_validated(model, np.array(ENTITIES * 2, dtype=object), np.tile(labels, 2), 3, 0).accuracy < 0.68


def test_aifb_hides_its_leaks_and_beats_the_majority(shared_data):
    kb = KnowledgeBase()
    kb.load(shared_data / "aifb" / "aifb-fixed_complete.n3.gz")
    table = pd.read_csv(shared_data / "aifb" / "completeDataset.tsv", sep="\t")
    labels = table.pop("label_affiliation")
    model = SemanticClassifier(kb, "rules", max_depth=2)
    hidden = {name.split("#")[-1] for name in model.fit(table, labels).hidden_}
    assert hidden == {"affiliation", "employs", "member", "head", "id"}
    assert 0.8 < cross_val_score(model, table, labels, cv=3).mean() < 0.99
