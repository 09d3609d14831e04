"""Running a repository's own tests in the sandbox, and comparing the change with its base."""
