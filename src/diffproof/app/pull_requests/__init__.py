"""Reviewing a pull request, publishing the review, and answering its commands."""
