"""Describing data and encodings, with no training."""
