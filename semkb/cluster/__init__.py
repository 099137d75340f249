"""Spreads work over shards of rows and over the workers of a Dask cluster."""
