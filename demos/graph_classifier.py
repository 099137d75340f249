"""From an ontology and RDF records to a saved, readable classifier, in Python. The patients are synthetic."""

import tempfile
from pathlib import Path

from sklearn.model_selection import train_test_split

from semkb import FeatureMiner, KnowledgeBase, SemanticClassifier, load_model
from semkb.demo.headache import synthetic_clinic
from semkb.resources import shipped

with tempfile.TemporaryDirectory() as name:
    records, saved = Path(name) / "patients.ttl", Path(name) / "model.semkb"
    records.write_text(synthetic_clinic(300, 0), encoding="utf-8")
    kb = KnowledgeBase()
    kb.load(shipped("ontologies") / "headache.ttl", records)

    known = kb.query("SELECT ?patient ?diagnosis { ?patient hd:diagnosis ?diagnosis } ORDER BY ?patient")
    train, test = train_test_split(known, stratify=known["diagnosis"], random_state=0)

    miner = FeatureMiner(kb, target="hd:diagnosis").fit(train["patient"], train["diagnosis"])
    print(miner.summary_, end="\n\n")
    print(f"The best feature is {miner.features_[0]}:\n{miner.features_[0].sparql}\n")

    model = SemanticClassifier(kb, "tree", target="hd:diagnosis").fit(train["patient"], train["diagnosis"])
    print(model)
    model.save(saved)
    print(f"\nHeld-out accuracy: {load_model(saved, kb).score(test['patient'], test['diagnosis']):.1%}")
