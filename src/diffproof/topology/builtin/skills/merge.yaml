apiVersion: diffproof/v1
kind: Skill
metadata:
  id: merge
  description: Folds the reports of one fault into one.
implementation:
  type: stage
  stage: merge
