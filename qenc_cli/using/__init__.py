"""Putting a study's model to use: on new rows, without qenc, and on hardware."""
