# A topology of your own: engineering, then operations. Use it with `--topology our-review`, or with
# `topology = "our-review"` under [review] in .diffproof.toml.
apiVersion: diffproof/v1
kind: Topology
metadata:
  name: our-review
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
          - {id: code-reviewer, role: worker, archetype: code-analyst}
          - {id: security-reviewer, role: worker, archetype: security-reviewer}
      - id: ops-leader
        role: leader
        depends_on: [engineering-leader]
        children:
          - {id: deploy-reviewer, role: worker, skills: [deploy-risk-review]}
