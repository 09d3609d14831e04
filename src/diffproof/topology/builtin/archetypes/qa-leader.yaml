apiVersion: diffproof/v1
kind: Archetype
metadata:
  id: qa-leader
  description: Answers for whether the change is tested well enough.
role: leader
defaults:
  skills: []
