"""Models of encoded data, and classical baselines."""
