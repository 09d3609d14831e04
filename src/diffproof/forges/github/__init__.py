"""GitHub, with its enterprise hosts."""
