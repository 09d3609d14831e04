# A specialist of your own. Since no topology names it, it joins them all.
apiVersion: diffproof/v1
kind: Skill
metadata:
  id: migrations
implementation:
  type: specialist
  paths: ["**/migrations/**"]
  prompt: |
    Find migrations that would lock a large table, lose data, or break the code that is still
    running while they are applied.
