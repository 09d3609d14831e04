apiVersion: diffproof/v1
kind: Skill
metadata:
  id: performance
  description: Looks for work that grows too fast.
implementation:
  type: specialist
  tiers: [thorough]
