apiVersion: diffproof/v1
kind: Archetype
metadata:
  id: code-analyst
  description: Looks for faults in each unit.
role: worker
defaults:
  skills: [generalist, correctness, second-pass, rules, performance, requirements, code-quality-review]
  iam:
    base_scope: [repo:read]
