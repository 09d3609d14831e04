"""The roles that a model plays, with their prompts and answers."""
