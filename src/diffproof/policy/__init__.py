"""A repository's review settings and rules, which are read from the base commit."""
