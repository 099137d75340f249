"""Rules as they are written: clauses, and their forms in text and in RDF."""
