"""Code that still uses what the change removed, or calls it as it can no longer be called."""
