apiVersion: diffproof/v1
kind: Archetype
metadata:
  id: github-reader
  description: Reads the change and the code around it, through git.
role: worker
defaults:
  skills: [checks, github-pr-read, github-repo-read, github-issue-read]
  iam:
    base_scope: [repo:read]
