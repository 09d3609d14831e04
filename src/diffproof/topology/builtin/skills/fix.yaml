apiVersion: diffproof/v1
kind: Skill
metadata:
  id: fix
  description: Has a patch written and tested for each finding with a failing test.
implementation:
  type: stage
  stage: fix
