"""Reviewers that need no model. Each reports only what the change introduced."""
