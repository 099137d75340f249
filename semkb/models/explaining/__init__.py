"""Why a model gave one entity its label."""
