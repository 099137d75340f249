"""Settings for public endpoints, from their documented limits and data models."""

from typing import Any

from semkb.graph.remote.server import DataModel
from semkb.vocabulary import OWL, PROV, RDFS, SUBCLASS_OF, TYPE

_WEEK = 7 * 24 * 3600
_DBO, _DBP = "http://dbpedia.org/ontology/", "http://dbpedia.org/property/"
_WDT = "http://www.wikidata.org/prop/direct/"

PRESETS: dict[str, dict[str, Any]] = {
    "dbpedia": {
        "url": "https://dbpedia.org/sparql",
        "graph": "http://dbpedia.org",
        "max_rows": 10_000,
        "timeout": 130,
        "rate": 10,
        "batch_size": 200,
        "max_degree": 1000,
        "cache": True,
        "expiry": _WEEK,
        "model": DataModel(
            # These describe the Wikipedia page, not its subject.
            ignore=(
                *(_DBO + "wikiPage", _DBP + "wikiPage", _DBO + "abstract", _DBO + "thumbnail", PROV),
                *(OWL + "sameAs", RDFS + "comment", "http://xmlns.com/foaf/0.1/isPrimaryTopicOf"),
                *("http://xmlns.com/foaf/0.1/primaryTopic", "http://xmlns.com/foaf/0.1/depiction"),
            ),
            listable=False,
            prefixes={
                "dbo": _DBO,
                "dbp": _DBP,
                "dbr": "http://dbpedia.org/resource/",
                "dbc": "http://dbpedia.org/resource/Category:",
                "dct": "http://purl.org/dc/terms/",
            },
        ),
    },
    "wikidata": {
        "url": "https://query.wikidata.org/sparql",
        "timeout": 65,
        # Even if every request failed, this would stay within 30 errors a minute.
        "rate": 0.5,
        "batch_size": 200,
        "max_degree": 1000,
        "cache": True,
        "expiry": _WEEK,
        "model": DataModel(
            # Best-rank values. Statement nodes would bring in deprecated ones.
            follow=(_WDT,),
            aliases={TYPE: _WDT + "P31", SUBCLASS_OF: _WDT + "P279"},
            named_by="http://wikiba.se/ontology#directClaim",
            listable=False,
            prefixes={"wd": "http://www.wikidata.org/entity/", "wdt": _WDT},
        ),
    },
}
