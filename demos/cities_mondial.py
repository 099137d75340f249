"""Quality of living from nothing but cities' names, with Mondial as the background graph.

Usage: python demos/cities_mondial.py FOLDER, where the folder holds Cities.tsv and mondial-world.nt.gz.
"""

import sys
from pathlib import Path

from sklearn.model_selection import train_test_split

from semkb import EntityLinker, KnowledgeBase, SemanticClassifier, read_table

if len(sys.argv) != 2:
    sys.exit(__doc__)
folder, kb = Path(sys.argv[1]), KnowledgeBase()
kb.load(folder / "mondial-world.nt.gz")
cities = read_table(folder / "Cities.tsv")[["city_name", "label"]]

links = EntityLinker(kb).link(cities["city_name"])
print(links.loc[links["iri"].isna(), ["name", "score", "status"]], end="\n\n")

# Mondial knows Madras only as Chennai, so that link is given by hand.
links.loc[links["name"] == "Madras", "iri"] = EntityLinker(kb, type="City").link("Chennai")["iri"][0]
train, test = train_test_split(cities, stratify=cities["label"], random_state=0)
model = SemanticClassifier(kb, link="city_name", links=links, target="label", concept="government").fit(train)
print(model, model.mining_summary_.pruning, sep="\n\n")
print(f"Held-out accuracy: {model.score(test, test['label']):.1%}")
