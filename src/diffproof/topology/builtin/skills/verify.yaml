apiVersion: diffproof/v1
kind: Skill
metadata:
  id: verify
  description: Has a separate model try to refute each claim.
implementation:
  type: stage
  stage: verify
