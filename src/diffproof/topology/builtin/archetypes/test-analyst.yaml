apiVersion: diffproof/v1
kind: Archetype
metadata:
  id: test-analyst
  description: Looks for what each unit's tests would let through.
role: worker
defaults:
  skills: [test-coverage-review]
  iam:
    base_scope: [repo:read]
