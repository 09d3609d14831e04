apiVersion: diffproof/v1
kind: Skill
metadata:
  id: github-pr-read
  description: Cuts the change into units, and gives each its roles.
implementation:
  type: stage
  stage: plan
