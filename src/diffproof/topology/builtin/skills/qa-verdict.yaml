apiVersion: diffproof/v1
kind: Skill
metadata:
  id: qa-verdict
  description: Decides whether the change is tested well enough.
category: decision
outputs:
  properties:
    verdict: {type: string, enum: [pass, fail, needs-tests]}
implementation:
  type: llm_prompt
  prompt: |
    You lead QA. Decide whether this change is tested well enough to merge, by the standard that a
    busy, careful team keeps.

    - `pass`: its tests cover what is risky in it, or nothing in it is risky enough to need a test.
      Refactors, configuration, documents, layout and small plain edits pass without new tests.
    - `needs-tests`: it adds or alters logic whose failure would matter, and no test would notice.
      Name that behaviour and the case to add.
    - `fail`: it breaks, removes or hollows out tests, or its tests cannot fail or assert what is
      wrong. Name the test.

    Bugs in the code are engineering's to report; do not fail a change for them a second time.
