apiVersion: diffproof/v1
kind: Skill
metadata:
  id: judge
  description: Scores and ranks the findings, and applies the floor and the cap.
implementation:
  type: stage
  stage: judge
