"""Making cases from a repository's own history, for `diffproof eval mine`."""
