"""Saves a synthetic graph with every form of hierarchy, a model that tests each, and the model's answers.

Usage, once for each new format: python tests/formats/freeze_terms.py tests/formats/format-2-terms.zip
"""

import json
import random

from freeze import archive

from semkb import KnowledgeBase, SemanticClassifier

CASES = [f"http://example.org/case{number}" for number in range(400)]
ONTOLOGY = """
@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
:tennis skos:broader :sport . :rowing skos:broader :sport . :opera skos:broader :music .
:Atrium rdfs:subClassOf [ owl:onProperty :partOf ; owl:someValuesFrom :Heart ] .
:Valve rdfs:subClassOf [ owl:onProperty :partOf ; owl:someValuesFrom :Heart ] .
"""
# For each property, the values that speak for the label, and the others.
VALUES = {
    "topic": ([":tennis", ":rowing"], [":opera", ":chess", ":cooking"]),
    "site": ([":Atrium", ":Valve"], [":Skin", ":Lung", ":Bone"]),
    "problem": (['"heart|rhythm"', '"heart|valve"'], ['"lung|airway"', '"skin|rash"', '"bone|break"']),
    "route": (["(:Gent :Ieper)", "(:Mons :Gent)"], ["(:Mons)", "(:Ieper)", "(:Spa)"]),
}


def freeze(folder):
    chance, facts, labels = random.Random(0), [ONTOLOGY], []
    for case in CASES:
        signs = [chance.random() < 0.5 for _ in VALUES]
        for (name, (telling, others)), sign in zip(VALUES.items(), signs, strict=True):
            facts.append(f"<{case}> :{name} {chance.choice(telling if sign else others)} .")
        size, wins = chance.randrange(1, 6), chance.choice([2, 3])
        facts += [f"<{case}> :race [ a :{kind} ] ." for kind in ["Won"] * size * wins + ["Lost"] * size]
        labels.append("yes" if sum(signs) + wins >= 5 else "no")
    (folder / "cases.ttl").write_text("\n".join(facts))
    (kb := KnowledgeBase()).load(folder / "cases.ttl")
    model = SemanticClassifier(kb, "scorecard", keep="skos:broader").fit(CASES, labels)
    model.save(folder / "terms.semkb")
    (folder / "answers.json").write_text(json.dumps(model.predict_proba(CASES).tolist()))


if __name__ == "__main__":
    archive(freeze)
