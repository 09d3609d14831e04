apiVersion: diffproof/v1
kind: Topology
metadata:
  name: code-review
  description: Engineering, then QA, then operations, each reading the verdicts before it.
agents:
  root:
    id: root
    role: root
    archetype: supervisor-leader
    children:
      - id: engineering-leader
        role: leader
        archetype: engineering-leader
        children:
          - {id: code-reader, role: worker, archetype: github-reader}
          - {id: code-reviewer, role: worker, archetype: code-analyst}
          - {id: security-reviewer, role: worker, archetype: security-reviewer}
      - id: qa-leader
        role: leader
        archetype: qa-leader
        depends_on: [engineering-leader]
        children:
          - {id: test-analyst, role: worker, archetype: test-analyst}
          - {id: qa-judge, role: worker, archetype: llm-judge, skills: [qa-verdict]}
      - id: ops-leader
        role: leader
        archetype: ops-leader
        depends_on: [qa-leader]
        children:
          - {id: deploy-reviewer, role: worker, archetype: llm-judge, skills: [deploy-risk-review]}
