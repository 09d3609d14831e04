apiVersion: diffproof/v1
kind: Skill
metadata:
  id: checks
  description: Runs the reviewers that need no model.
implementation:
  type: stage
  stage: checks
