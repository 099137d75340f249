import pickle

import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.tree import DecisionTreeClassifier

from semkb import InputError, SemkbWarning, SPARQLFeatures
from semkb.store import Store

pytestmark = pytest.mark.filterwarnings("error::semkb.errors.SemkbWarning")

EX = "http://example.org/"
PEOPLE = [f"{EX}p{number}" for number in range(24)]
LABELS = ["ill", "well"] * 12
PAIN = "SELECT ?entity ?pain { ?entity :pain ?pain }"


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    """Only the greatest pain tells the label, and only the ill have a referral."""
    lines = [f"@prefix : <{EX}> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> ."]
    for number, label in enumerate(LABELS):
        pain = (90 if label == "ill" else 50) + number % 5
        lines.append(f':p{number} :pain 0, {pain} ; :state "{label}" ; :born "1970-01-11"^^xsd:date .')
        lines += [f":clinic :referred :p{number} ."] * (label == "ill")
    path = tmp_path_factory.mktemp("clinic") / "clinic.ttl"
    path.write_text("\n".join(lines))
    store = Store()
    store.load(path)
    return store


def test_fit_fixes_the_columns_and_transform_keeps_the_index(kb):
    features = SPARQLFeatures(kb, PAIN)
    with pytest.raises(NotFittedError):
        features.transform(PEOPLE)
    features.fit(PEOPLE[:4])
    found = features.transform(pd.Series([":p5", ":p4", ":p5"], index=[7, 3, 3]))
    pd.testing.assert_frame_equal(found, pd.DataFrame({"pain": [25.0, 47.0, 25.0]}, index=[7, 3, 3]))
    assert features.get_feature_names_out().tolist() == [feature.name for feature in features.features_]
    assert features.transform([]).columns.tolist() == ["pain"]


def test_dates_are_days_or_dates(kb):
    query = "SELECT * { ?entity :born ?born }"
    assert SPARQLFeatures(kb, query).fit_transform(PEOPLE)["born"].iloc[0] == 10
    dates = SPARQLFeatures(kb, query, dates="datetime").fit_transform(PEOPLE)
    assert dates["born"].iloc[0] == pd.Timestamp("1970-01-11")


def test_unknown_entities_are_reported(kb):
    features = SPARQLFeatures(kb, "degree").fit(PEOPLE)
    with pytest.warns(SemkbWarning, match="does not know 1 of 2"):
        assert features.transform([":p0", ":p100"])["out_degree"].tolist() == [4, 0]
    with pytest.raises(InputError, match="knows none"):
        features.fit(["urn:nobody"])


@pytest.mark.parametrize(
    ("y", "options", "degrees"),
    [
        (None, {}, [4, 1]),
        (None, {"target": ":state"}, [3, 1]),
        (None, {"exclude": [":referred", ":pain"]}, [2, 0]),
        (LABELS, {"exclude": ":referred"}, [3, 0]),
        (LABELS, {"keep": [":state", ":referred"]}, [4, 1]),
    ],
)
def test_leak_rules_hold_in_fit_and_transform(kb, y, options, degrees):
    features = SPARQLFeatures(kb, "degree", **options)
    assert features.fit_transform(PEOPLE, y).iloc[0].tolist() == degrees
    assert features.transform(PEOPLE).iloc[0].tolist() == degrees


def test_clone_pickle_and_union(kb):
    union = make_union(SPARQLFeatures(kb, PAIN), SPARQLFeatures(kb, "degree")).set_output(transform="pandas")
    fitted = clone(union).fit(PEOPLE)
    found = pickle.loads(pickle.dumps(fitted)).transform(PEOPLE[:1])
    assert found.to_numpy().tolist() == [[45, 4, 1]]


def test_grid_search_in_two_processes_finds_the_aggregate(kb):
    pipeline = make_pipeline(SPARQLFeatures(kb, PAIN), DecisionTreeClassifier(random_state=0))
    grid = {"sparqlfeatures__aggregate": ["min", "max"]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(PEOPLE, LABELS)
    assert search.cv_results_["mean_test_score"].tolist() == [0.5, 1.0]


def test_degree_on_aifb_does_not_count_the_label(shared_data):
    """On the full graph with the label hidden, degrees are those of the published graph without it."""
    people = pd.read_csv(shared_data / "aifb" / "completeDataset.tsv", sep="\t")["person"]
    full, stripped = Store(), Store()
    full.load(shared_data / "aifb" / "aifb-fixed_complete.n3.gz")
    stripped.load(shared_data / "aifb" / "aifb_stripped.nt.gz")
    expected = SPARQLFeatures(stripped, "degree").fit_transform(people)
    assert not SPARQLFeatures(full, "degree").fit_transform(people).equals(expected)
    found = SPARQLFeatures(full, "degree", target="affiliation").fit_transform(people)
    pd.testing.assert_frame_equal(found, expected)
