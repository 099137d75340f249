"""Full OWL DL reasoning by HermiT or Pellet, which owlready2 ships and Java runs."""

import io
import shutil
import warnings
from contextlib import redirect_stderr

import pyoxigraph as ox

from semkb import progress
from semkb.errors import InputError, SemkbError
from semkb.graph.closure.engine import Closure
from semkb.rules.reasoning.inconsistencies import Inconsistency
from semkb.rules.reasoning.owl_rl import owl_rules
from semkb.rules.reasoning.reasoner import Reasoning, new_facts
from semkb.rules.syntax.read_rdf import foreign_rules
from semkb.store import Store
from semkb.store.interop import source_of
from semkb.vocabulary import OWL, SEMKB, SUBCLASS_OF


def derive_with_java(store: Store, engine: str) -> Reasoning:
    """Run HermiT or Pellet on a store that holds only asserted facts."""
    if list(store.local_rows("ASK { { ?s a semkb:Name } UNION { ?s semkb:unless|semkb:atLeast ?o } }")):
        raise InputError(
            f"The store has rule text, which {engine} cannot read. Convert it first, as in "
            "`semkb rules ontology.owl my.rules -o my.owl`, and load that file in its place."
        )
    ontology = store.to_owlready()
    import owlready2

    if not shutil.which(owlready2.JAVA_EXE):
        raise SemkbError(
            f"{engine} needs Java, and `{owlready2.JAVA_EXE}` is not on the PATH. The default engine needs none."
        )
    progress.report(f"Reasoning with {engine}")
    inferred = ontology.world.get_ontology(SEMKB + "inferences#")
    try:
        with inferred, redirect_stderr(io.StringIO()), warnings.catch_warnings(action="ignore"):
            if engine == "hermit":
                owlready2.sync_reasoner_hermit(ontology.world, True, debug=0, ignore_unsupported_datatypes=True)
            else:
                owlready2.sync_reasoner_pellet(ontology.world, True, True, debug=0)
    except owlready2.OwlReadyInconsistentOntologyError:
        return Reasoning({}, [Inconsistency(f"{engine} finds the facts inconsistent, and so derives nothing")], [])
    except owlready2.OwlReadyJavaError as error:
        raise SemkbError(f"{engine} failed: {_explained(str(error))}") from None
    found = (quad for quad in ox.parse(source_of(inferred).quads(), ox.RdfFormat.N_QUADS) if quad not in store.oxigraph)
    named = [quad for quad in found if not isinstance(quad.object, ox.BlankNode)]
    named = [quad for quad in named if not quad.subject.value.startswith(SEMKB + "inferences")]
    lines = sorted(f"{quad.triple} .\n" for quad in named if quad.object.value != OWL + "Thing")
    placings = (quad for quad in named if quad.predicate.value in (SUBCLASS_OF, OWL + "equivalentClass"))
    empty = (quad.subject.value for quad in placings if quad.object == ox.NamedNode(OWL + "Nothing"))
    unsatisfiable = [Inconsistency(f"the class {iri} can have no members", (iri,)) for iri in sorted(set(empty))]
    # owlready2 passes on only the most specific classes, and no equalities.
    closure = Closure(store.triples() + (direct := "".join(lines).encode()))
    closure.extend(list(owl_rules(closure)))
    problems = sorted(foreign_rules(store.oxigraph), key=str)
    return Reasoning(({engine: direct} if direct else {}) | new_facts(closure), unsatisfiable, problems)


def _explained(message: str) -> str:
    if "UnsupportedClassVersionError" in message:
        return "it needs a newer Java (Pellet: 25). Install one, and put it first on the PATH."
    if "built-in" in message:
        return "it takes no SWRL built-ins. Use the default engine, or pellet."
    causes = [line.strip() for line in message.splitlines() if "Exception" in line or "Error" in line]
    return (causes[-1] if causes else message)[:300]
