"""Makes virtual rows of rare classes that obey the experts' rules."""
