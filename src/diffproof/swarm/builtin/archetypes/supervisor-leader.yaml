apiVersion: diffproof/v1
kind: Archetype
metadata:
  id: supervisor-leader
  description: Turns its teams' records into the one verdict.
role: root
defaults:
  skills: [gate]
