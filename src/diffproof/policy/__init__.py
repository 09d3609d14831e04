"""What a repository asks of its reviews, read from the base commit."""
