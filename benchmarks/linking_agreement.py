"""Agreement of the default `EntityLinker` with the reference links, from the bare names alone.

A row agrees if it has the reference's IRI, or if both leave it unlinked.
Usage: python benchmarks/linking_agreement.py [--show]
"""

import argparse

from named_tables import GRAPHS, examples, graph

from semkb import EntityLinker


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", action="store_true", help="list the rows that disagree")
    show = parser.parse_args().show
    print("| task | lookup | agreement % | other entity | left unlinked | rows |\n|---|---|---|---|---|---|")
    for task in GRAPHS:
        table = examples(task)
        for lookup in ("index", "query"):
            links = EntityLinker(graph(task), lookup=lookup).link(table["name"])
            differs = links["iri"].fillna("") != table["iri"].fillna("")
            wrong, unlinked = (differs & links["iri"].notna()).sum(), (differs & links["iri"].isna()).sum()
            print(f"| {task} | {lookup} | {100 * (1 - differs.mean()):.1f} | {wrong} | {unlinked} | {len(table)} |")
            if show and lookup == "index":
                print(links.assign(reference=table["iri"])[differs].to_csv(sep="\t", index=False))


if __name__ == "__main__":
    main()
