apiVersion: diffproof/v1
kind: Skill
metadata:
  id: requirements
  description: Holds the change against its stated aim.
implementation:
  type: specialist
  tiers: [thorough]
