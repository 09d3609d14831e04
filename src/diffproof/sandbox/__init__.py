"""The only place where a repository's code runs."""
