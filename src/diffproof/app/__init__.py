"""The application: opening settings and the store, and running a session from start to end."""
