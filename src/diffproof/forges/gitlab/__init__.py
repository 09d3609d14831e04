"""GitLab. The rest of diffproof calls its merge requests pull requests."""
