"""Copied into the sandbox, to run under the repository's own Python, which may be 3.8."""

PROBE_PACKAGE = "diffproof_probe"
"""The name under which this package is imported in the sandbox."""
