"""What the API and the pages both do: queue work, sign people in, decide and change settings."""
