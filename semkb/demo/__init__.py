"""The headache case: synthetic patients for the ontology in `ontologies/headache.ttl`."""
