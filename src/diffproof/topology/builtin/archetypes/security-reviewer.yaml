apiVersion: diffproof/v1
kind: Archetype
metadata:
  id: security-reviewer
  description: Looks for ways to attack each unit.
role: worker
defaults:
  skills: [security-scan]
  iam:
    base_scope: [repo:read]
