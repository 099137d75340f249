import numpy as np
import pytest

from semkb import SemanticClassifier
from semkb.errors import InputError, SemkbWarning
from semkb.estimators.graph_labels import population, stated_labels
from semkb.evaluation.scoring import held_out

EX = "http://example.org/"
A, B, C, D = (EX + name for name in "abcd")
CLASSES = """:Flu owl:equivalentClass :Grippe . :Influenza owl:equivalentClass :Grippe .
    :BirdFlu rdfs:subClassOf :Influenza . :a a :Flu . :b a :BirdFlu . :x owl:sameAs :c, :y . :y a :Grippe .
    :d a :Cold ."""
VALUES = """:flu owl:sameAs :influenza . :diagnosis owl:equivalentProperty :dx . :c owl:sameAs :x .
    :a :diagnosis :flu, :influenza . :b :dx :flu . :x :diagnosis :influenza . :d :diagnosis :cold ."""


def check_equality(classes, values):
    assert stated_labels(classes, [":Flu"], [A, B, C, D]).tolist() == [True, True, True, False]
    assert stated_labels(classes, [":Flu", ":Grippe", ":Cold"], [A, B, C, D]).tolist() == [EX + "Flu"] * 3 + [
        EX + "Cold"
    ]
    assert population(classes, ":Flu") == [A, B, EX + "y"]
    assert stated_labels(values, [":diagnosis"], [A, B, C, D]).factorize()[0].tolist() == [0, 0, 0, 1]


def test_labels_follow_equality(kb_of):
    check_equality(kb_of(CLASSES), kb_of(VALUES))


def test_labels_follow_equality_on_an_endpoint(kb_of, endpoint_of):
    endpoint = endpoint_of(kb_of(CLASSES + VALUES))
    check_equality(endpoint, endpoint)


def test_an_entity_with_two_iris_is_one_example_under_the_one_with_more_facts(kb_of):
    kb = kb_of(":a owl:sameAs :b ; :y 1 . :b :y 1 ; :age 3 ; :size 4 . :c :y 2 .")
    with pytest.warns(SemkbWarning, match="The 3 IRIs are 2 entities"):
        assert stated_labels(kb, [":y"], None).to_dict() == {B: 1, C: 2}


def test_aliases_with_different_labels_are_refused(kb_of):
    with pytest.raises(InputError, match=r"several labels \(1, 2\) with those of its owl:sameAs aliases"):
        stated_labels(kb_of(":a owl:sameAs :b ; :y 1 . :b :y 2 ."), [":y"], [A])


def test_inferred_aliases_give_labels_only_on_request(kb_of):
    kb = kb_of(":ssn a owl:InverseFunctionalProperty . :a :ssn :n1 ; :y 1 . :b :ssn :n1 . :c :y 2 .")
    kb.reason()
    assert stated_labels(kb, [":y"], [A, B]).isna().tolist() == [False, True]
    assert stated_labels(kb, [":y"], [A, B], inferred=True).tolist() == [1, 1]


@pytest.mark.parametrize(
    "spellings",
    [("2", "2.0", '"2"', "3"), ("2", "2e0", "2.00", "3"), ('"flu"', '"flu"@en', '"flu"@de', '"cold"')],
)
def test_a_literal_label_is_its_value(kb_of, spellings):
    kb = kb_of(":a :y {0}, {1}, {2} . :b :y {1} . :c :y {2} . :d :y {3} .".format(*spellings))
    assert len(SemanticClassifier(kb, "tree", target=":y").fit().classes_) == 2


def test_given_labels_and_test_labels_may_be_aliases(kb_of):
    kb = kb_of(":flu owl:sameAs :influenza ." + "".join(f":p{i} :fever {i % 2} ." for i in range(20)))
    X, y = np.array([f"{EX}p{i}" for i in range(20)]), np.array([":cold", ":flu"] * 7 + [":cold", ":influenza"] * 3)
    model = SemanticClassifier(kb, "tree", keep=":fever").fit(X[:16], y[:16])
    assert model.classes_.tolist() == [":cold", ":flu"]
    assert held_out(model, (X[:16], y[:16]), (X[16:], y[16:])).accuracy == 1


def test_one_entity_with_two_labels_does_not_make_them_one(kb_of):
    kb = kb_of(":y a owl:FunctionalProperty . :a :y :flu . :b :y :cold . :c :y :flu, :cold .")
    kb.reason()
    assert stated_labels(kb, [":y"], [A, B]).tolist() == [EX + "flu", EX + "cold"]
