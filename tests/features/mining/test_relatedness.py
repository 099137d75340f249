"""A concept keeps the search away from the branches that have nothing to do with it."""

import pytest

from semkb import FeatureMiner, InputError, SemanticClassifier, SemkbWarning

PEOPLE, LABELS = [f":p{n}" for n in range(20)], [int(n % 4 > 1) for n in range(20)]


@pytest.fixture
def kb(kb_of):
    people = "".join(f":p{n} :takes :d{n % 4} ; :drives :c{n % 5} ; :age {30 + n % 4 + n % 3} ." for n in range(20))
    drugs = "".join(f":d{n} a :Drug ; :dose {n} ; :soldBy :shop{n % 2} ." for n in range(4))
    cars = "".join(f":c{n} a :Car ; :madeBy :firm{n % 2} ." for n in range(5))
    return kb_of(f'{people} {drugs} {cars} :Drug rdfs:label "drug" ; rdfs:comment "A medicine that treats pain." .')


def mine(kb, concept):
    miner = FeatureMiner(kb, concept=concept, significance=1, max_depth=2).fit(PEOPLE, LABELS)
    return miner.summary_, {step.property.rsplit("/")[-1] for each in miner.features_ for step in each.steps}


@pytest.mark.parametrize("concept", [":Drug", "drug", "Medicines for pain"])
def test_unrelated_branches_are_skipped_and_literals_kept(kb, concept):
    (full, everything), (pruned, related) = mine(kb, None), mine(kb, concept)
    assert "drives" in everything and "is off: no concept" in str(full)
    assert {"takes", "dose", "age"} <= related and not related & {"drives", "madeBy", "soldBy"}
    assert pruned.candidates < full.candidates and "unrelated to the concept" in str(pruned)


def test_with_nothing_related_pruning_is_off_and_says_so(kb):
    with pytest.warns(SemkbWarning, match="pruning is off"):
        model = SemanticClassifier(kb, concept="astronomy").fit(PEOPLE, LABELS)
    assert model.mining_summary_.candidates == SemanticClassifier(kb).fit(PEOPLE, LABELS).mining_summary_.candidates
    with pytest.raises(InputError, match="does not know the concept"):
        mine(kb, ":Drugg")
