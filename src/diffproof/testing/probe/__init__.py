"""Copied into the sandbox, to run under the repository's own Python, which may be 3.8."""
