"""GitHub, GitLab and Gitea, behind the one interface in `base.py`."""
