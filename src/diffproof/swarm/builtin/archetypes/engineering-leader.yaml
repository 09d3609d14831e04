apiVersion: diffproof/v1
kind: Archetype
metadata:
  id: engineering-leader
  description: Checks its workers' claims, and decides which the author sees.
role: leader
defaults:
  skills: [ground, merge, verify, judge, team-verdict]
