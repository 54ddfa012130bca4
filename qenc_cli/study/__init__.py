"""Config → trials; fitting and scoring them on workers."""
