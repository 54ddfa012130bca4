"""Batched simulation of Qiskit circuits and of channels."""
