"""Config → trials, their keys, their costs, and whether they can run."""
