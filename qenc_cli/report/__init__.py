"""Stored results → statistics, tables, figures and a page."""
