apiVersion: diffproof/v1
kind: Skill
metadata:
  id: code-quality-review
  description: Looks for code that will be hard to change. Off unless the policy's focus asks.
implementation:
  type: specialist
  role: maintainability
  tiers: [lite, full, security, thorough]
  needs_focus: [maintainab, readab, code quality]
