"""Times kgextension's generators on a SPARQL endpoint. Runs in `.peers/kgextension`.

Reads a job as JSON from stdin (`url`, `entities`) and prints `seconds` and `columns` as JSON.

Timed: the generators of direct types, data properties, relations and qualified relations. Together they give
what semkb mines at depth 1: an entity's classes and values, its relations, and the classes that these lead to.
They follow forward links only, and do not score or prune columns. Not timed: imports.
"""

import json
import os
import sys
import tempfile
import time

job = json.load(sys.stdin)
with tempfile.TemporaryDirectory() as folder:
    # Importing kgextension writes the files of its rate limiter into the current folder.
    os.chdir(folder)
    import pandas as pd
    from kgextension import generator
    from kgextension.sparql_helper import RemoteEndpoint

    # Without `endpoint`, each generator would ask DBpedia.
    options = {"endpoint": RemoteEndpoint(job["url"]), "progress": False, "caching": False}
    # Its queries use this prefix without declaring it.
    options["prefix_lookup"] = {"rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#"}
    table = pd.DataFrame({"entity": job["entities"]})
    start, columns = time.perf_counter(), 0
    for generate in (
        generator.direct_type_generator,
        generator.data_properties_generator,
        generator.unqualified_relation_generator,
        generator.qualified_relation_generator,
    ):
        columns += generate(table, "entity", **options).shape[1] - 1
    print(json.dumps({"seconds": time.perf_counter() - start, "columns": columns}))
