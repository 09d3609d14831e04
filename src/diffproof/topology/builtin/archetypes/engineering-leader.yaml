apiVersion: diffproof/v1
kind: Archetype
metadata:
  id: engineering-leader
  description: Checks the specialists' claims, and decides which the author sees.
role: leader
defaults:
  skills: [ground, merge, discourse, verify, tests, recall, judge, prove, fix]
