apiVersion: diffproof/v1
kind: Skill
metadata:
  id: summarize-change
  description: Writes a short walkthrough of the change.
implementation:
  type: stage
  stage: summary
