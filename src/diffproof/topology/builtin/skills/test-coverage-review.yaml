apiVersion: diffproof/v1
kind: Skill
metadata:
  id: test-coverage-review
  description: Looks for faults that the tests would let through.
implementation:
  type: specialist
  role: testing
  tiers: [full, thorough]
  auto_needs: weakened-tests
