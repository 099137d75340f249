from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from semkb.cli import console, options
from semkb.cli.link import link_parameters
from semkb.cli.sources import opened, reads_endpoints

if TYPE_CHECKING:
    from semkb.rules.audit import Audit
    from semkb.rules.rule_set import RuleSet


@reads_endpoints
def rules(
    sources: Annotated[list[str], typer.Argument(help="Rule files, ontologies, stores and URLs.", show_default=False)],
    table: options.Table = None,
    dataset: options.Dataset = None,
    entities: options.Entities = None,
    entity: options.Entity = None,
    link: options.Link = None,
    link_type: options.LinkType = None,
    links: options.Links = None,
    target: options.Target = None,
    mapping: options.MappingFile = None,
    heads: options.Heads = None,
    inferred_labels: options.InferredLabels = False,
    reading: options.Reading = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Convert to .rules, .swrl, .ru (SPARQL), .owl, .ttl...")
    ] = None,
    expand: Annotated[bool, typer.Option(help="For SWRL, rewrite negation and k-of-n as further rules.")] = True,
    contradictions: Annotated[
        Path | None, typer.Option("--contradictions", help="Write every row that contradicts a rule to this table.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List rules, convert them, or audit them against rows or entities.

    
    semkb rules family.owl
    semkb rules splice.rules -o splice.owl
    semkb rules pima.rules --table pima.csv --target diabetes
    semkb rules clinic.kb --target ex:diagnosis
    """
    from semkb.cli.selection import Selection, split_sources, with_heads
    from semkb.errors import InputError
    from semkb.estimators.classifier import SemanticClassifier
    from semkb.estimators.linked import fit_linking, linked
    from semkb.rules.reading import read_rules
    from semkb.store.atomic import check_distinct, check_output

    check_distinct(output, contradictions)
    for path in (output, contradictions):
        check_output(path, *sources, *(entities or ()), table, mapping, links)
    audits = bool(table or dataset or entities or target)
    if contradictions and not (target or dataset):
        raise InputError("--contradictions needs labels to contradict. Name them with --target.")
    graphs, texts = split_sources(sources)
    with opened(graphs) as kb:
        found = with_heads(read_rules([] if kb is None else kb, texts), heads)
        found = found.mapped(mapping) if mapping else found
        if output:
            found.write(output, expand=expand)
            console.note(f"Wrote {output}.")
        if audits:
            linking = link_parameters(link, link_type, links, None, None)
            selection = Selection(table, dataset, entities, reading, inferred_labels=inferred_labels, linking=linking)
            X, y = selection.examples(kb, target or [], entity, unlabelled=True)
            target = target or ([y.name] if hasattr(y, "name") else [])
            settings = SemanticClassifier(kb, target=target, entity=entity, **linking)
            if context := fit_linking(settings, X, y):
                X, entity = linked(settings, context, X, required=True)[0], context.column
            _show_audit(found.audit(X, y, kb, entity=entity, target=target), contradictions, as_json)
        elif not output:
            _list(found, as_json)


def _list(found: RuleSet, as_json: bool) -> None:
    from semkb.errors import counted
    from semkb.rules.syntax.write_text import TextWriter

    counts = found.counts
    if as_json:
        writer = TextWriter(found.prefixes)
        clauses = [
            {"name": each.name, "enabled": each.enabled, "necessary": each.is_necessary, "text": writer.clause(each)}
            for each in found
        ]
        console.write_json({"counts": counts, "clauses": clauses, "problems": list(map(vars, found.problems))})
        return
    if len(found):
        console.say(str(found).rstrip())
    disabled = f" ({counts['disabled']:,} disabled)" if counts["disabled"] else ""
    console.note(
        f"{counted(counts['rules'], 'rule')}{disabled}, {counted(counts['definitions'], 'definition')} and "
        f"{counted(counts['necessary'], 'necessary condition')}."
    )
    for problem in found.problems:
        console.note(f"Cannot be used: {problem}")


def _show_audit(audit: Audit, contradictions: Path | None, as_json: bool) -> None:
    if contradictions:
        console.write_table(audit.contradictions, contradictions)
    if as_json:
        tables = {name: getattr(audit, name).to_dict("records") for name in ("rules", "conflicts", "contradictions")}
        rest = {"never_fire": audit.never_fire, "problems": list(map(vars, audit.problems)), "notes": audit.notes}
        console.write_json({"rows": audit.n_rows, **tables, **rest})
        return
    console.write_table(audit.summary, form="table")
    console.say("\n".join(["", f"Checked on {audit.n_rows:,} rows.", *audit.findings()]))
