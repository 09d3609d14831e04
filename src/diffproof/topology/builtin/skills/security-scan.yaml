apiVersion: diffproof/v1
kind: Skill
metadata:
  id: security-scan
  description: Looks for what an attacker could use.
implementation:
  type: specialist
  role: security
  tiers: [full, security, thorough]
  auto_needs: security
