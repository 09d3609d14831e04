apiVersion: diffproof/v1
kind: Skill
metadata:
  id: gate
  description: Computes the review's verdict.
implementation:
  type: stage
  stage: gate
