apiVersion: diffproof/v1
kind: Skill
metadata:
  id: ground
  description: Finds each claim's quote in the code.
implementation:
  type: stage
  stage: ground
