"""Running pure tasks here, in processes or on Dask. Knows nothing of studies."""
