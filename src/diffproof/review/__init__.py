"""The stages of a review, one to a file."""
