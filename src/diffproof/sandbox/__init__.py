"""The sandbox, which is the only place where a repository's code runs."""
