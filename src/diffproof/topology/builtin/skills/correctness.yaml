apiVersion: diffproof/v1
kind: Skill
metadata:
  id: correctness
  description: Looks for wrong behaviour.
implementation:
  type: specialist
  tiers: [full, security, thorough]
