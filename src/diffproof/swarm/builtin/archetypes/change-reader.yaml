apiVersion: diffproof/v1
kind: Archetype
metadata:
  id: change-reader
  description: Runs the checks, and cuts the change into units.
role: worker
defaults:
  skills: [checks, plan, context]
