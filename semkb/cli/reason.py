from pathlib import Path
from typing import Annotated, Any

import typer

from semkb.cli import console, options

_SHOWN = 5


def reason(
    sources: Annotated[list[Path], typer.Argument(help="A store folder, or RDF and rule files.", show_default=False)],
    engine: Annotated[str, typer.Option("--engine", help="semkb, or with Java hermit or pellet.")] = "semkb",
    closed_world: Annotated[
        bool, typer.Option("--closed-world", help="Take what is not stated as false in OWL definitions.")
    ] = False,
    max_rounds: Annotated[int, typer.Option("--max-rounds", min=1, help="When to give up on a rule.")] = 1000,
    clear: Annotated[bool, typer.Option("--clear", help="Remove the inferred facts instead.")] = False,
    show_all: Annotated[bool, typer.Option("--all", help="List every new fact.")] = False,
    output: options.Output = None,
    as_json: options.Json = False,
) -> None:
    """Derive facts by RDFS, OWL 2 RL and the rules, and list them by rule.

    A store folder keeps them, and updates them when it changes. Inconsistent facts give exit status 1.

    
    semkb reason clinic.kb
    semkb reason family.owl extra.rules -o new-facts.csv
    """
    import warnings

    from semkb.errors import SemkbWarning, counted
    from semkb.estimators.knowledge_base import KnowledgeBase
    from semkb.vocabulary import local_name, looks_like_iri

    console.checked_format(output, None, False, *sources)
    with KnowledgeBase.from_sources(sources) as kb:
        if clear:
            console.say(f"Removed {counted(kb.n_inferred or 0, 'inferred fact')}.")
            kb.clear_inferred()
            return
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The facts are inconsistent", SemkbWarning)  # they are listed below
            found = kb.reason(engine, max_rounds=max_rounds, closed_world=closed_world)
        kept = "They are kept in the store." if kb.path else "To keep them, load the files into a store folder."
    if output:
        console.write_table(found.facts, output)
    if as_json:
        lists: dict[str, list[Any]] = {"inconsistencies": found.inconsistencies, "problems": found.problems}
        rest = {name: list(map(vars, items)) for name, items in lists.items()}
        console.write_json({"counts": found.counts, "facts": found.facts.to_dict("records"), **rest})
    else:
        for name, facts in found.facts.groupby("rule", sort=False):
            console.say(f"{name}: {counted(len(facts), 'fact')}")
            for _, *terms in (facts if show_all else facts.head(_SHOWN)).itertuples(index=False):
                console.say("  " + " ".join(local_name(t) if looks_like_iri(t) else t for t in terms))
        console.say(f"Inferred {counted(len(found), 'fact')}. {kept if len(found) else ''}".rstrip())
        for line in found.remarks(None if show_all else 10):
            console.say(line)
    raise typer.Exit(1 if found.inconsistencies else 0)
