"""The CSV files, a study read back, and its stored models."""
