apiVersion: diffproof/v1
kind: Archetype
metadata:
  id: supervisor-leader
  description: Sums up the change, and turns its teams' records into the one verdict.
role: root
defaults:
  skills: [summarize-change, gate]
