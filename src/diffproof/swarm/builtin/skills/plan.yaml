apiVersion: diffproof/v1
kind: Skill
metadata:
  id: plan
  description: Groups the files into units, and gives each its roles.
implementation:
  type: stage
  stage: plan
