"""What tree-sitter knows about source files."""
