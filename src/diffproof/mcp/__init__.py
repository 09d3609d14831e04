"""diffproof as an MCP server, for a coding agent."""
