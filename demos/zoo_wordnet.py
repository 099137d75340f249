"""The UCI zoo's classes from nothing but the animals' names, with all WordNet nouns as the background graph.

WordNet's mammal, bird and fish nearly are the classes, so this shows that linking and traversal work, little more.
Usage: python demos/zoo_wordnet.py FOLDER, where the folder holds zoo.data and wordnet-nouns.nt.gz.
"""

import sys
from pathlib import Path

from sklearn.model_selection import train_test_split

from semkb import EntityLinker, KnowledgeBase, SemanticClassifier, read_table

if len(sys.argv) != 2:
    sys.exit(__doc__)
folder, kb = Path(sys.argv[1]), KnowledgeBase()
kb.load(folder / "wordnet-nouns.nt.gz")
zoo = read_table(folder / "zoo.data", header=False)
kinds = dict(enumerate(["mammal", "bird", "reptile", "fish", "amphibian", "insect", "invertebrate"], 1))
names, labels = zoo.iloc[:, 0], zoo.iloc[:, -1].map(kinds).to_numpy()

# Among the zoo's animals, a lone "kiwi" or "mole" is an animal too, and a "piano" is nothing.
print(EntityLinker(kb).fit(names).link(["kiwi", "mole", "girafe", "piano"]).iloc[:, :5].to_string(), end="\n\n")

train, test, train_labels, test_labels = train_test_split(names, labels, stratify=labels, random_state=0)
model = SemanticClassifier(kb, "rules", link=True, concept="animal").fit(train, train_labels)
print(model, model.mining_summary_.pruning, sep="\n\n")
print(f"Held-out accuracy: {model.score(test, test_labels):.1%}")
