"""SPARQL as a tree: one lexer, one parser and one printer, and the passes that rewrite it."""
