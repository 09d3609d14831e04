apiVersion: diffproof/v1
kind: Topology
metadata:
  name: quick
  description: One generalist and the verifier.
agents:
  root:
    id: root
    role: root
    archetype: supervisor-leader
    skills: [gate]
    children:
      - id: engineering-leader
        role: leader
        archetype: engineering-leader
        skills: [ground, merge, verify, tests, recall, judge, prove, fix]
        children:
          - {id: code-reviewer, role: worker, archetype: code-analyst, skills: [generalist]}
