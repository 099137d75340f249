import sys
from typing import Annotated

import typer

from semkb.cli import console, options
from semkb.cli.sources import opened, reads_endpoints


@reads_endpoints
def query(
    sources: Annotated[
        list[str], typer.Argument(help="Store folders, RDF files and endpoint URLs.", show_default=False)
    ],
    sparql: Annotated[str, typer.Argument(metavar="QUERY", help="SPARQL text, a .rq file, or - for stdin.")],
    output: options.Output = None,
    form: options.Format = None,
    as_json: options.Json = False,
) -> None:
    """Answer a SPARQL query.

    The prefixes of the loaded files need no declaration.

    \b
    semkb query clinic.kb "SELECT ?patient { ?patient a :Patient }"
    semkb query onto.owl data.ttl question.rq -o answer.csv
    """
    import pandas as pd

    from semkb.store.query import query_text, read_query

    form = console.checked_format(output, form, as_json, *sources, sparql)
    text, name = (query_text(sys.stdin.buffer.read(), "stdin"), "stdin") if sparql == "-" else read_query(sparql)
    with opened(sources) as kb:
        assert kb is not None
        answer = kb.query(text, name=name)
        if not isinstance(answer, bool):
            answer = console.for_reader(answer, output, form, kb)
    if not isinstance(answer, bool):
        console.write_table(answer, output, form=form)
    elif output:
        console.write_table(pd.DataFrame({"answer": [answer]}), output, form=form)
    else:
        console.write_json(answer)
