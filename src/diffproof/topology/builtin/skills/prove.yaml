apiVersion: diffproof/v1
kind: Skill
metadata:
  id: prove
  description: Has the gravest findings reproduced by a test.
implementation:
  type: stage
  stage: prove
