# An agent runs its children, at the same time unless `depends_on` orders them, and then its skills.
apiVersion: diffproof/v1
kind: Topology
metadata:
  name: code-review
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
          - id: code-reader
            role: worker
            archetype: change-reader
          - id: code-reviewer
            role: worker
            archetype: code-analyst
            depends_on: [code-reader]
          - id: security-reviewer
            role: worker
            archetype: security-reviewer
            depends_on: [code-reader]
