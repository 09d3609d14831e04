"""The team server: its HTTP API, its webhooks and its workers."""
