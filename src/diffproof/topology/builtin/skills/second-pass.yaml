apiVersion: diffproof/v1
kind: Skill
metadata:
  id: second-pass
  description: Looks for wrong behaviour again, from the other end.
implementation:
  type: specialist
  tiers: [thorough]
