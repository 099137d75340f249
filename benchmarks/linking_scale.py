"""Links 100,000 names against a million synthetic labels, and counts the pairs that were compared.

Half of the names are labels in another case, a quarter have one typo, and a quarter are not in the graph.
The data is synthetic, so it shows cost, not accuracy. Usage: python benchmarks/linking_scale.py [LABELS [NAMES]]
"""

import random
import resource
import sys
import time

from semkb import EntityLinker, KnowledgeBase
from semkb.linking.catalog import Catalog
from semkb.vocabulary import LABEL, TYPE

SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvz" for vowel in "aeiou"]


def main(n_labels: int = 1_000_000, n_names: int = 100_000) -> None:
    pick = random.Random(0)

    def invented() -> str:
        return " ".join("".join(pick.choices(SYLLABLES, k=pick.randint(2, 4))) for _ in range(2)).title()

    labels = [invented() for _ in range(n_labels)]
    names, meant = [], []
    for n, entity in enumerate(pick.sample(range(n_labels), n_names)):
        label, cut = labels[entity], pick.randrange(len(labels[entity]))
        names.append([label.lower(), label.upper(), label[:cut] + "x" + label[cut + 1 :], invented()][n % 4])
        meant.append(f"urn:e:{entity}" if n % 4 < 3 else "")

    start, kb = time.process_time(), KnowledgeBase()
    facts = (f'<urn:e:{n}> <{LABEL}> "{text}" .\n<urn:e:{n}> <{TYPE}> <urn:Place> .\n' for n, text in enumerate(labels))
    kb.put("synthetic", "".join(facts).encode())
    loaded = time.process_time()
    typos = Catalog(kb).label_index().typos
    indexed = time.process_time()
    links = EntityLinker(kb).link(names)
    done = time.process_time()

    print(f"- CPU seconds: load {loaded - start:.1f}, index {indexed - loaded:.1f}, link {done - indexed:.1f}")
    print(f"- Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")
    print(f"- Pairs compared: {typos.compared:,} of {n_labels * n_names:,}")
    print(f"- As generated: {(links['iri'].fillna('') == meant).mean():.1%} of {n_names:,} names")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
