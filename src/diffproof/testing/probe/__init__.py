"""These files are copied into the sandbox, and run by the repository's Python (3.8 or later)."""

PROBE_PACKAGE = "diffproof_probe"
"""The name under which this package is imported in the sandbox."""
ONLY_FILE_VARIABLE = "DIFFPROOF_ONLY_FILE"
"""This variable names the one test file to run, by its path from the repository's root."""
