"""Features that follow a path through the graph, and the tests of the nodes along it."""
