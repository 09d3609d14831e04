"""GitHub, including GitHub Enterprise."""
