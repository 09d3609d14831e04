"""Everything that runs the git program: snapshots, changes and patches."""
