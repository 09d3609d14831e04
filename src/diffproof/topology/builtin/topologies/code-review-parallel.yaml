apiVersion: diffproof/v1
kind: Topology
metadata:
  name: code-review-parallel
  description: The three teams at once. QA and operations see claims that are not yet verified.
agents:
  root:
    id: root
    role: root
    archetype: supervisor-leader
    children:
      - id: engineering-leader
        role: leader
        archetype: engineering-leader
        skills: [verify, tests, recall, judge, prove, fix]
        children:
          - {id: code-reader, role: worker, archetype: github-reader}
          - {id: code-reviewer, role: worker, archetype: code-analyst}
          - {id: security-reviewer, role: worker, archetype: security-reviewer}
      - id: qa-leader
        role: leader
        archetype: qa-leader
        children:
          - {id: test-analyst, role: worker, archetype: test-analyst}
          - {id: qa-judge, role: worker, archetype: llm-judge, skills: [qa-verdict]}
      - id: ops-leader
        role: leader
        archetype: ops-leader
        children:
          - {id: deploy-reviewer, role: worker, archetype: llm-judge, skills: [deploy-risk-review]}
