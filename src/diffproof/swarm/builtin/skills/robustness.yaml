apiVersion: diffproof/v1
kind: Skill
metadata:
  id: robustness
  description: Looks, line by line, at inputs, failures, leaks and messages.
implementation:
  type: specialist
  tiers: [full, security, thorough]
