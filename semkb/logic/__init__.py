"""First-order rules: their form, and how they are read from and written to text, RDF and SPARQL."""
