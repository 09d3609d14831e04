"""Measuring reviews against labelled cases, and against a repository's own history."""
