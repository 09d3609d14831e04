apiVersion: diffproof/v1
kind: Archetype
metadata:
  id: llm-judge
  description: Gives a verdict on the records so far. Each agent names the skill that it uses.
role: worker
defaults:
  skills: [qa-verdict, deploy-risk-review]
