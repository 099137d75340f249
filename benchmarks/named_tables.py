"""The tables of bare names that the linking benchmarks share: zoo with WordNet, and cities with Mondial."""

from functools import cache

import pandas as pd
from tasks import DATA

from semkb import KnowledgeBase

GRAPHS = {"zoo": "wordnet-nouns.nt.gz", "cities": "mondial-world.nt.gz"}


@cache
def graph(task: str) -> KnowledgeBase:
    kb = KnowledgeBase()
    kb.load(DATA / task / GRAPHS[task])
    return kb


def examples(task: str) -> pd.DataFrame:
    """Each row's `name` and `label`, and the reference link `iri`, which is mostly model-labelled."""
    links = pd.read_csv(DATA / task / "links.tsv", sep="\t")
    if task == "zoo":
        table = pd.read_csv(DATA / task / "zoo.data", header=None)
        return pd.DataFrame({"name": table[0], "label": table[17], "iri": links["iri"]})
    table = pd.read_csv(DATA / task / "Cities.tsv", sep="\t", encoding="utf-8-sig")
    iris = table["id"].astype(int).map(links.set_index("id")["iri"])
    return pd.DataFrame({"name": table["city_name"], "label": table["label"], "iri": iris})
