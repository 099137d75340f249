"""A synthetic graph of people and their visits, and features of every kind on it."""

import random

import pandas as pd

from semkb import KnowledgeBase
from semkb.features.paths.combinations import Called, Either, Fails
from semkb.features.paths.contains import Contains
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.has import Has
from semkb.features.paths.is_a import IsA
from semkb.features.paths.kind_of import KindOf
from semkb.features.paths.related import Related
from semkb.features.paths.steps import Step
from semkb.features.paths.under import Under
from semkb.features.paths.value import Is
from semkb.features.paths.within import Within
from semkb.graph.hidden import Hidden

EX = "http://example.org/"
PEOPLE = [f"{EX}p{number}" for number in range(24)]
HIDDEN = Hidden(frozenset([EX + "label"]), frozenset([EX + "Secret"]))


def step(name, *where, **options):
    return Step(EX + name, where=where, **options)


VISIT, SEVERE = step("visit"), IsA(EX + "Severe")
PATHS = [
    PathFeature((step("visit", SEVERE),)),
    PathFeature((), start=(IsA(EX + "Adult"),)),
    PathFeature((), start=(Fails((Has(VISIT),)),)),
    PathFeature((VISIT,), "count"),
    PathFeature((step("knows", inverse=True), VISIT), "count"),
    PathFeature((step("knows", Is(f"<{EX}p3>"), transitive=True),)),
    PathFeature((VISIT, step("note", Contains("pain")))),
    PathFeature((VISIT, step("note", Is('"no pain"'))), "count"),
    PathFeature((step("knows", Has(VISIT, 2)),)),
    PathFeature((step("visit", Has(step("dose", Within(">", 0.25)))),), "count"),
    PathFeature((step("visit", Either(((SEVERE,), (Has(step("note")),)))),), "count"),
    PathFeature((step("smokes", Is('"true"^^<http://www.w3.org/2001/XMLSchema#boolean>')),)),
    *(PathFeature((VISIT, step("dose")), how) for how in ("min", "max", "mean", "sum")),
    *(PathFeature((VISIT, step("on")), how) for how in ("earliest", "latest")),
    PathFeature((step("visit", SEVERE),), "share"),
    PathFeature((step("site", KindOf(EX + "Chamber")),)),
    PathFeature((step("site", KindOf(EX + "Chamber")),), "count"),
    PathFeature((step("topic", KindOf(EX + "sport", "skos")),)),
    PathFeature((step("knows", Has(step("topic", KindOf(EX + "ball", "skos")))),), "count"),
    PathFeature((step("site", Related(EX + "partOf", EX + "Heart")),)),
    PathFeature((step("site", Related(EX + "partOf", EX + "Heart", 3)),), "count"),
    PathFeature((step("problem", Under("Heart|rhythm", "|")),)),
    PathFeature((step("route", Is(f"<{EX}Gent>"), members=True),)),
    PathFeature((step("route", members=True),), "count"),
    PathFeature((step("route", members=True), step("route", inverse=True, members=True)), "count"),
]
# The export spells these otherwise than a feature's own query does.
REARRANGED = [
    PathFeature((step("knows", Is(f"<{EX}p22>"), inverse=True, transitive=True),)),
    PathFeature((step("knows", Has(step("knows", Is(f"<{EX}p22>"), inverse=True, transitive=True))),), "count"),
    PathFeature((step("knows", inverse=True), step("knows", Is(f"<{EX}p0>")))),
    PathFeature((step("knows", Is(f"<{EX}p0>")),), "count"),
    PathFeature((step("knows", inverse=True), step("knows"), step("visit", SEVERE)), "count"),
    PathFeature((step("knows", Either(((IsA(EX + "Child"), Has(step("visit", SEVERE))), (Has(VISIT, 3),)))),)),
    PathFeature((step("knows", Fails((Called("ill", (Has(step("visit", SEVERE, Has(step("on")))),)),))),)),
    PathFeature((), start=(Either(((Has(VISIT, 2),), (Has(step("knows"), 2),), (IsA(EX + "Child"),)), 2),)),
]
QUERIES = [
    ("degree", None),
    ("classes", None),
    ("SELECT ?entity ?text { ?entity :visit/:note ?text }", "only"),
    ("SELECT ?entity ?on { ?entity :visit ?v . ?v :on ?on }", None),
    *(("SELECT ?entity ?dose { ?entity :visit ?v . ?v :dose ?dose }", how) for how in ("median", "count", "max")),
    ("SELECT ?entity ?smokes { ?entity :smokes ?smokes }", None),
]


HIERARCHIES = """
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
:Atrium rdfs:subClassOf :Chamber . :LeftAtrium rdfs:subClassOf :Atrium .
:Chamber rdfs:subClassOf [ owl:onProperty :partOf ; owl:someValuesFrom :Heart ] .
:Auricle rdfs:subClassOf [ owl:onProperty :partOf ; owl:someValuesFrom :LeftAtrium ] .
:Lung rdfs:subClassOf [ owl:onProperty :nextTo ; owl:someValuesFrom :Heart ] .
:ball skos:broader :sport ; skos:narrower :tennis . :padel skos:broader :tennis . :opera skos:broader :music .
"""
CHOICES = {
    "site": [":Heart", ":Chamber", ":LeftAtrium", ":Auricle", ":Lung", ":Skin"],
    "topic": [":sport", ":ball", ":tennis", ":padel", ":opera"],
    "problem": ['"heart|rhythm"', '"Heart|Rhythm|flutter"', '"heart|rhythmic"', '"lung|rhythm"'],
    "route": ["(:Gent)", "(:Brugge :Gent :Gent)", "(:Brugge :Ieper)", "()"],
}


def _terms_of_people():
    chance = random.Random(1)
    for number in range(len(PEOPLE)):
        for name, values in CHOICES.items():
            yield from (f":p{number} :{name} {value} ." for value in chance.sample(values, chance.randrange(3)))


def visits_kb(folder):
    chance = random.Random(0)
    lines = [f"@prefix : <{EX}> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> ."]
    lines += [f":{low} <http://www.w3.org/2000/01/rdf-schema#subClassOf> :{high} ." for low, high in
              [("Adult", "Person"), ("Child", "Person"), ("Secret", "Adult"), ("Crisis", "Severe")]]  # fmt: skip
    days = [
        '"2020-03-01"^^xsd:date',
        '"2020-02-29T23:30:00-02:00"^^xsd:dateTime',
        '"2019-12-31T08:00:00"^^xsd:dateTime',
    ]
    for number in range(len(PEOPLE)):
        lines += [f":p{number} a :{chance.choice(['Adult', 'Child'])} ; :label {number % 2} ."]
        lines += [f":p{number} a :Secret ."] * (number % 5 == 0)
        lines += [f":p{number} :smokes {chance.choice(['true', 'false'])} ."] * (number % 3 > 0)
        lines += [f":p{number} :knows :p{chance.randrange(number)} ." for _ in range(min(number, chance.randrange(3)))]
        for visit in (f":v{number}_{each}" for each in range(chance.randrange(4))):
            lines += [f":p{number} :visit {visit} . {visit} a :{chance.choice(['Crisis', 'Severe', 'Mild'])} ."]
            lines += [f"{visit} :dose {chance.choice(['0.1', '2e-1', '0.3', '1', '-2'])} ."] * (chance.random() < 0.8)
            lines += [f"{visit} :on {chance.choice(days)} ."] * (chance.random() < 0.7)
            lines += [f'{visit} :note "{chance.choice(["Pain", "no pain", "fine"])}" .'] * (chance.random() < 0.5)
    (path := folder / "clinic.ttl").write_text("\n".join([*lines, HIERARCHIES, *_terms_of_people()]))
    store = KnowledgeBase()
    store.load(path)
    cells = {"city": ["Gent", 'O"x\\u0041', "é", None], "age": [3, 40.5, None], "fit": [True, False, None]}
    table = pd.DataFrame({"who": PEOPLE} | {name: chance.choices(some, k=len(PEOPLE)) for name, some in cells.items()})
    store.add_dataset(table, name="people", entity="who")
    return store
