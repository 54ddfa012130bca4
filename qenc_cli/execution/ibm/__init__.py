"""Running on IBM hardware, and paying for each circuit once."""
