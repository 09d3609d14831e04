apiVersion: diffproof/v1
kind: Skill
metadata:
  id: generalist
  description: Looks for whatever matters most.
implementation:
  type: specialist
  tiers: [trivial, lite]
