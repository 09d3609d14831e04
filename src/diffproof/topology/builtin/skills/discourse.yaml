apiVersion: diffproof/v1
kind: Skill
metadata:
  id: discourse
  description: At the thorough tier, sets the claims against each other.
implementation:
  type: stage
  stage: discourse
