"""Before any model is asked: which files to read, the checks, and the units of work."""
