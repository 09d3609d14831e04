"""Starting and resuming a session: the path that every entry point takes."""
