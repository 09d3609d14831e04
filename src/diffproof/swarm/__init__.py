"""The workspace's YAML, and the graph that is compiled from it."""
