apiVersion: diffproof/v1
kind: Archetype
metadata:
  id: ops-leader
  description: Answers for whether the change is safe to deploy.
role: leader
defaults:
  skills: []
