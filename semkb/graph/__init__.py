"""One interface to the facts of a graph, local or remote, and what its terms are called."""
