apiVersion: diffproof/v1
kind: Skill
metadata:
  id: tests
  description: Takes the results of the repository's own checks, which run beside the specialists.
implementation:
  type: stage
  stage: tests
