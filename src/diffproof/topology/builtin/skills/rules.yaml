apiVersion: diffproof/v1
kind: Skill
metadata:
  id: rules
  description: Holds the change against the repository's own rules.
implementation:
  type: specialist
  tiers: [lite, full, security, thorough]
  needs_rules: true
