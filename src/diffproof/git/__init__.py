"""Everything that runs git: snapshots, changes, searches and patches."""
