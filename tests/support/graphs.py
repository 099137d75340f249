"""Synthetic graphs for the tests of endpoints."""

import random

EX = "http://example.org/"
ENTITIES = [f"{EX}e{n}" for n in range(14)]
LABELS = [n % 2 for n in range(14)]
PEOPLE = [f"{EX}p{n}" for n in range(30)]
EVERYTHING = {"significance": 1, "max_features": None, "patience": None}


def random_graph(seed, blank_nodes=True):
    pick = random.Random(seed)
    nodes = [f"<{iri}>" for iri in ENTITIES] + [f":n{n}" for n in range(8)] + ["_:b0", "_:b1", "_:b2"] * blank_nodes
    classes = [f":C{n}" for n in range(6)]
    objects = {
        ":link": nodes,
        ":other": nodes,
        ":within": nodes,
        "a": classes,
        ":size": ["1", "2", "-7", "2.5", "1234.56789e0", "0.1"],
        ":fine": ["true", "false"],
        ":when": ['"2020-03-01"^^xsd:date', '"1999-03-01T10:30:00Z"^^xsd:dateTime'],
        ":note": ['"Red apple"', '"pineapple, RED"@en', r'"a \"quoted\"\tpear\n} #"', '"ÉCLAIR über"@fr'],
    }
    lines = [':within a owl:TransitiveProperty . :link rdfs:label "joins"@en, "lie"@fr . :C1 rdfs:label "Eins"@de .']
    lines += [f"{pick.choice(classes)} rdfs:subClassOf {pick.choice(classes)} ." for _ in range(4)]
    lines += [f"<{iri}> :link {pick.choice(nodes)} ." for iri in ENTITIES]
    for predicate, choices in objects.items():
        lines += [f"{pick.choice(nodes)} {predicate} {pick.choice(choices)} ." for _ in range(pick.randint(10, 25))]
    return "\n".join(lines)


def pets():
    """Those who own a dog are walkers. Three more properties and a class give that away."""
    lines = [
        ":Dog rdfs:subClassOf :Pet . :Cat rdfs:subClassOf :Pet . :Puppy rdfs:subClassOf :Dog .",
        ':habit rdfs:label "way of life" . :habitOf owl:inverseOf :habit . :Walker rdfs:subClassOf :Person .',
        ":Outdoor owl:equivalentClass [ owl:onProperty :habit ; owl:hasValue :walks ] .",
    ]
    for n in range(len(PEOPLE)):
        habit, kind = (("walks", "Puppy" if n % 4 else "Dog"), ("sits", "Cat"))[n % 2]
        lines += [f":p{n} a :Person ; :habit :{habit} ; :code '{habit[0]}' ; :age {20 + n * 7 % 31} ; :owns :pet{n} ."]
        lines += [f":pet{n} a :{kind} ; :weight {n % 5 + 1} . :p{n} :knows :p{(n * n + 1) % 30} ."]
        lines += [f":p{n} a :Walker, :Outdoor . :walks :habitOf :p{n} ."] * (habit == "walks")
    return "\n".join(lines)
