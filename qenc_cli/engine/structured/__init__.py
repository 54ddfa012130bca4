"""Simulation of wide circuits, by the structure that their gates have."""
