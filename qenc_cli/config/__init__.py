"""The schema of a config, and its expansion into single settings. Imports nothing heavy."""
