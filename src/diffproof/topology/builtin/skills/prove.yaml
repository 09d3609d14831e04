apiVersion: diffproof/v1
kind: Skill
metadata:
  id: prove
  description: Has a test written and run for each claim.
implementation:
  type: stage
  stage: prove
