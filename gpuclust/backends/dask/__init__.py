"""Spreading work over the backends of a Dask cluster."""
