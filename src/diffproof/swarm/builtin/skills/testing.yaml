apiVersion: diffproof/v1
kind: Skill
metadata:
  id: testing
  description: Looks for faults that the tests would let through.
implementation:
  type: specialist
  tiers: [full, security, thorough]
