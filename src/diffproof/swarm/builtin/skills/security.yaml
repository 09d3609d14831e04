apiVersion: diffproof/v1
kind: Skill
metadata:
  id: security
  description: Looks for what an attacker could use.
implementation:
  type: specialist
  tiers: [full, security, thorough]
