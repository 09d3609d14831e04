apiVersion: diffproof/v1
kind: Skill
metadata:
  id: recall
  description: Checks the last review's findings again, and applies what people have taught.
implementation:
  type: stage
  stage: recall
