"""The tables that show an evaluation or a replay, in the terminal or on a page."""
