apiVersion: diffproof/v1
kind: Skill
metadata:
  id: github-repo-read
  description: Gives each unit the checks' results, and related code from the graph.
implementation:
  type: stage
  stage: context
