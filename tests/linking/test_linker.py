"""Linking by label, pattern and keys, with an index and by queries alone."""

import random

import pandas as pd
import pytest
import rdflib
from rapidfuzz.distance import OSA
from sklearn.pipeline import make_pipeline

from semkb import EntityLinker, FeatureMiner, InputError, KnowledgeBase, SemkbWarning, sparql
from semkb.graph.local import LocalGraph, graph_of
from semkb.linking.label_index import TypoIndex
from semkb.store import Store

EX = "http://example.org/"
WORLD = """
:Bird rdfs:subClassOf :Animal . :Fish rdfs:subClassOf :Animal .
:crane a :Bird ; rdfs:label "crane"@en, "Kranich"@de . :hoist a :Machine ; rdfs:label "crane"@en .
:heron a :Bird ; rdfs:label "heron"@en . :trout a :Fish ; rdfs:label "trout"@en . :carp a :Fish ; rdfs:label "carp" .
:drill a :Machine ; rdfs:label "drill" . :lathe a :Machine ; rdfs:label "lathe" .
:zurich a :City ; rdfs:label "Zürich" ; :in :swiss . :swiss rdfs:label "Switzerland" .
:wien a :City ; rdfs:label "Wien" ; skos:altLabel "Vienna" . :Saint_Malo a :City ; rdfs:label "Saint Malo" .
:west a :City ; rdfs:label "Portland" ; :in :oregon ; :people 650000 . :oregon rdfs:label "Oregon" .
:east a :City ; rdfs:label "Portland" ; :in :maine ; :people 68000 . :maine rdfs:label "Maine" .
:Unnamed_Town a :City . :room a :Room ; rdfs:label "Room 101" .
:ann1 :name "Ann Lee" ; :mail <mailto:a.lee@example.org> . :ann2 :name "Ann Lee" . :crm2 owl:sameAs :ann2 .
:crm2 :mail "alee@example.org" .
"""


class QueriesOnly(Store):
    """A graph whose linking queries a second engine answers."""

    def __init__(self, kb):
        super().__init__()
        self._state, self.graph, self.asked = kb._snapshot, kb.to_rdflib(), []


@graph_of.register(QueriesOnly)
class SecondEngine(LocalGraph):
    def has_at_most(self, n_facts):
        return False

    def select(self, query, terms=None):
        self.store.asked.append(text := sparql.text(sparql.fill(query, VALUES=sorted(terms or ()))))
        answer = self.store.graph.query(text) if terms is None or "{  }" not in text else []
        rows = [[term.toPython() for term in row] for row in answer if None not in row]
        return pd.DataFrame(rows, columns=[variable.name for variable in sparql.in_scope(query)])


@pytest.fixture
def world(kb_of):
    return kb_of(WORLD)


@pytest.fixture(params=["index", "query", "second engine"])
def linker(request, world, monkeypatch):
    if request.param == "second engine":
        monkeypatch.setattr(rdflib, "NORMALIZE_LITERALS", False)
        return lambda *column, **options: EntityLinker(QueriesOnly(world), *column, **options)
    return lambda *column, **options: EntityLinker(world, *column, lookup=request.param, **options)


def ends(links):
    return [None if pd.isna(iri) else iri.removeprefix(EX) for iri in links["iri"]]


def test_names_match_whatever_their_case_and_kind_of_label(linker):
    links = linker().link(["ZÜRICH", " vienna ", "St. Malo", ":wien", "Atlantis", None, ""])
    assert ends(links) == ["zurich", "wien", "Saint_Malo", "wien", None, None, None]
    assert links["status"].tolist() == ["linked"] * 4 + ["no match"] * 3
    assert ends(linker(language="de").link("kranich")) == ["crane"]


def test_accents_gaps_and_common_typos(linker):
    links = linker().link(["Zurich", "Viena", "Veinna", "zurich", "Room 102", "Wein", "New Vienna"])
    assert ends(links) == ["zurich", "wien", "wien", "zurich", None, None, None]
    assert links["score"][0] > links["score"][2] and "wien" in links["runners_up"][6]
    assert ends(linker().link(["Switzerlandd", "Swetzerland"])) == ["swiss"] * 2


@pytest.mark.parametrize("lookup", ["index", "query"])
def test_abbreviations_and_sharp_s_match_both_ways(kb_of, lookup):
    labels = ["St. Gallen", "Saint-Denis", "Ft Myers", "Gießen", "Neuss", "Schloßstrasse", "Mount Isa"]
    names = ["saint gallen", "St Denis", "Fort Myers", "GIESSEN", "Neuß", "Schlossstrasse", "Mt.Isa"]
    kb = kb_of(" ".join(f':n{at} rdfs:label "{label}" .' for at, label in enumerate(labels)))
    assert ends(EntityLinker(kb, lookup=lookup).link(names)) == [f"n{at}" for at in range(len(names))]


def test_the_index_also_finds_any_typo_and_unlabelled_individuals(world):
    assert ends(EntityLinker(world).link(["Zuirch", "unnamed town"])) == ["zurich", "Unnamed_Town"]


def test_guessed_spellings_do_not_reach_other_rows(kb_of):
    kb = kb_of(':a rdfs:label "São José" . :b rdfs:label "sea lion" .')
    linker = EntityLinker(kb, lookup="query").fit(["sea lion"])
    assert ends(linker.link(["Sao Jose", "sealion"])) == [None, "b"]
    assert ends(linker.link(["Sao Jose", "São José"])) == [None, "a"]


def test_the_column_settles_a_homonym_and_a_fitted_linker_remembers(linker):
    assert ends(linker().link(["heron", "trout", "carp", "crane"]))[-1] == "crane"
    assert ends(linker().fit(["drill", "lathe", "crane"]).link("crane")) == ["hoist"]
    alone = linker().link("crane")
    assert (ends(alone), alone["status"][0]) == ([None], "doubtful")
    assert "crane" in alone["runners_up"][0] and "hoist" in alone["runners_up"][0]
    assert ends(linker(type=":Animal").link(["crane", "drill"])) == ["crane", None]


def test_other_cells_and_qualifiers_settle_homonyms(linker):
    table = pd.DataFrame({"city": "Portland", "state": ["Maine", "oregon", None, None], "size": [0, 0, 68000, 1]})
    links = linker("city").link(table.set_axis(list("abcd")))
    assert ends(links) == ["east", "west", "east", None] and list(links.index) == list("abcd")
    assert ends(linker().link(["Portland, Maine", "Portland (Oregon)", "Wien, Texas"])) == ["east", "west", None]
    assert ends(linker("city", target="state", exclude="size").link(table)) == [None] * 4
    assert ends(linker("city", target=":in", exclude=":people").link(table)) == [None] * 4


def test_part_of_a_name_is_only_suggested_even_if_a_cell_agrees(linker):
    links = linker("city").link(pd.DataFrame({"city": ["South Portland"], "state": ["Maine"]}))
    assert ends(links) == [None] and links["runners_up"][0].startswith(EX + "east")


@pytest.mark.parametrize("lookup", ["index", "query"])
def test_a_qualifier_needs_no_comma_and_may_be_initials(kb_of, lookup):
    kb = kb_of(""":uk rdfs:label "United Kingdom" . :al rdfs:label "Alabama" .
        :a rdfs:label "Birmingham" ; :in :uk ; :founded 1871 . :b rdfs:label "Birmingham" ; :in :al .""")
    names = {"Birmingham Alabama": "b", "Birmingham U.K.": "a", "Birmingham, UK": "a", "Birmingham Airport": None}
    names |= dict.fromkeys(["Alabama Birmingham", "Birmingham 1871", "Birmingham Airport, UK"])
    linker = EntityLinker(kb, lookup=lookup).fit(["Alabama"])
    assert ends(linker.link(list(names))) == list(names.values())


def test_patterns_and_keys(linker):
    assert ends(linker(pattern=":{}").link(["saint malo", "Heron", "a> <b", "none"])) == [
        "Saint_Malo",
        "heron",
        None,
        None,
    ]
    users = pd.DataFrame({"who": ["ann lee"] * 4, "mail": ["A.Lee@example.org", "alee@example.org", "x@y", None]})
    assert ends(linker(keys={"who": ":name", "mail": ":mail"}).link(users)) == ["ann1", "ann2", None, None]
    assert ends(linker(keys={"who": ":name"}).link(users[["who"]])) == [None] * 4


def test_names_stay_text(linker):
    names = ['"} SERVICE <urn:x> {?s ?p ?o} #', "$VALUES", "a\\u0022\nb", "---", "\x00", "heron"]
    assert ends(linker().link(names)) == [None] * 5 + ["heron"]


def test_one_entity_in_two_sources_is_one_candidate(kb_of):
    kb = kb_of(':a rdfs:label "Oslo" ; owl:sameAs :hub . :b rdfs:label "Oslo" ; owl:sameAs :hub . :hub a :City .')
    assert ends(EntityLinker(kb, type="City").link("Oslo")) == ["a"]


def test_queries_are_batched_anchored_and_leave_hubs_unfetched(kb_of):
    towns = "".join(f':t{n} a :Town ; rdfs:label "Town {n}" . :t0 :near :far{n} .' for n in range(60))
    kb = kb_of(towns)
    answers, query = [], kb.query
    kb.query = lambda text: answers.append((text, query(text))) or answers[-1][1]
    links = EntityLinker(kb, lookup="query").link([f"town {n}" for n in range(60)])
    assert ends(links) == [f"t{n}" for n in range(60)]
    assert len(answers) < 30 and all("VALUES" in text for text, _ in answers)
    assert not any("far" in answer.to_csv() for _, answer in answers)


def test_given_links_win_and_survive_the_store(tmp_path, world):
    world.export(tmp_path / "world.nt")
    kb = KnowledgeBase(tmp_path / "kb")
    kb.load(tmp_path / "world.nt")
    table = pd.DataFrame({"city": ["Portland", "Portland", "Wien", "Zurich"], "score": ["p", "q", "r", "s"]})
    given = pd.DataFrame(
        {
            "name": ["Portland", "Portland", "wien"],
            "score (table)": ["p", "q", None],
            "iri": [EX + "east", EX + "west", None],
        }
    )
    linker, facts = EntityLinker(kb, "city", links=given), len(kb)
    links = linker.link(table)
    assert ends(links) == ["east", "west", None, "zurich"]
    linker.store(links, "my links")
    again = EntityLinker(KnowledgeBase(tmp_path / "kb"), "city", links="my links").link(table)
    assert ends(again) == ends(links) and set(again["status"]) == {"given"} and len(kb) == facts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"column": None}, "which column"),
        ({"column": "cty"}, "Did you mean 'city'"),
        ({"type": "Citty"}, "Did you mean 'City'"),
        ({"pattern": "no braces"}, "not an IRI pattern"),
        ({"pattern": ":{town}"}, "no column 'town'"),
        ({"target": "city"}, "is the target"),
        ({"links": "absent.csv"}, "neither a file"),
        ({"links": pd.DataFrame({"name": ["Wien"]})}, "needs the columns"),
        ({"links": pd.DataFrame({"name": ["Wien"], "iri": ["vienna!"]})}, "row 1: 'vienna!' is not an IRI"),
        ({"links": pd.DataFrame({"name": "Wien", "iri": [":wien", ":east"]})}, "row 2: 'Wien' has a different link"),
        ({"links": pd.DataFrame({"name": ["Wien"], "iri": ":wien", "y": 1}), "target": "y"}, "has the target column"),
    ],
)
def test_bad_input_is_explained(world, options, message):
    with pytest.raises(InputError, match=message):
        EntityLinker(world, **{"column": "city"} | options).link(pd.DataFrame({"city": ["Wien"], "y": [1]}))


@pytest.mark.parametrize(
    ("name", "iri", "message"), [("Wien", ":wein", "not in the graph"), ("Wein", ":wien", "no row")]
)
def test_mistakes_in_given_links_are_reported(world, name, iri, message):
    with pytest.warns(SemkbWarning, match=message):
        EntityLinker(world, links=pd.DataFrame({"name": [name], "iri": [iri]})).link(["Wien"])


def test_the_linker_feeds_the_miner_in_a_pipeline(world):
    pipeline = make_pipeline(EntityLinker(world), FeatureMiner(world, max_depth=1))
    assert pipeline.fit_transform(["heron", "crane", "trout", "carp"]).shape[0] == 4
    assert pipeline.transform(["crane", "carp"])["is a Bird"].tolist() == [True, False]


def test_the_typo_index_finds_what_comparing_all_pairs_finds():
    pick = random.Random(0)
    texts, names = (sorted({"".join(pick.choices("abcé", k=pick.randint(5, 7))) for _ in range(n)}) for n in (900, 200))
    index = TypoIndex(texts)
    expected = [[text for text in texts if OSA.distance(name, text) == 1] for name in names]
    assert index.near(names) == expected and sum(map(len, expected)) > 200
    assert index.compared < len(texts) * len(names) / 20


@pytest.mark.parametrize(
    ("folder", "graph", "column", "floor"),
    [("zoo", "wordnet-zoo.nt.gz", "name", 0.85), ("cities", "mondial-world.nt.gz", "city_name", 0.9)],
)
def test_agreement_with_the_model_labelled_links(shared_data, folder, graph, column, floor):
    kb, reference = KnowledgeBase(), pd.read_csv(shared_data / folder / "links.tsv", sep="\t")
    kb.load(shared_data / folder / graph)
    linker = EntityLinker(kb).fit(reference[column])
    links = linker.link(reference[column])
    assert (links["iri"].fillna("") == reference["iri"].fillna("")).mean() >= floor
    assert [ends(linker.link(name))[0] for name in reference[column][::9]] == ends(links)[::9]
    assert EntityLinker(kb).link(reference[column][::-1])[::-1].equals(links)
