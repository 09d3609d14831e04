"""Turning stored records into text. `formats.py` lists the output formats of a review."""
