"""From a workspace's YAML files to a tree of agents, and from that tree to a graph."""
