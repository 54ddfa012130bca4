"""Figures. Each function yields `Figure`s, which are drawn only when a report is written."""
