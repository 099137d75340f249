"""Which of twelve rare diseases does a published case have? The findings are terms of the Human Phenotype Ontology.

Usage: python demos/rare_diseases.py FOLDER, where the folder holds hp.ttl.gz, findings.ttl.gz and cases.csv.
The cases are those of Phenopacket Store (Danis and others).
"""

import sys
from pathlib import Path

from sklearn.model_selection import StratifiedGroupKFold

from semkb import KnowledgeBase, SemanticClassifier, read_table

if len(sys.argv) != 2:
    sys.exit(__doc__)
folder, kb = Path(sys.argv[1]), KnowledgeBase()
kb.load(folder / "hp.ttl.gz", folder / "findings.ttl.gz")
cases = read_table(folder / "cases.csv").query("many_papers")

# The cases of one paper are described in the same words, so whole papers are held out.
rows = next(StratifiedGroupKFold(5, shuffle=True, random_state=0).split(cases, cases["disease"], cases["paper"]))
train, test = (cases.iloc[each] for each in rows)
model = SemanticClassifier(kb).fit(train["case"], train["disease"])

print(model, model.explain(test["case"].iloc[0]), sep="\n\n")
print(f"\nAccuracy on the cases of other papers: {model.score(test['case'], test['disease']):.1%}")
