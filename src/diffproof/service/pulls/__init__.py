"""Reviewing a pull request where it lives: fetching, publishing and conversation."""
