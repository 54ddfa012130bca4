"""Fitting one trial and scoring one: pure functions from data to records."""
