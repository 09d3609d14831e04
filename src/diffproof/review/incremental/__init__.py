"""Building on the last review of the same branch or pull request."""
