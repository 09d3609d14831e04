"""The code graph: definitions, calls and imports, parsed with tree-sitter and linked on demand."""
