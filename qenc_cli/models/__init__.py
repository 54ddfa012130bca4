"""Classifiers on encoded data, and classical baselines."""
