"""The commands that test a project, in a file for each language."""
