apiVersion: diffproof/v1
kind: Skill
metadata:
  id: team-verdict
  description: Computes a leader's verdict from its team's records.
implementation:
  type: stage
  stage: team-verdict
