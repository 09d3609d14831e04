apiVersion: diffproof/v1
kind: Skill
metadata:
  id: deploy-risk-review
  description: Decides whether a person should look before the change is deployed.
category: decision
outputs:
  properties:
    verdict: {type: string, enum: [safe-to-deploy, needs-review, block]}
implementation:
  type: llm_prompt
  prompt: |
    You lead operations. Decide whether the act of deploying this change needs a person's judgement.
    Asking stops the merge until someone answers, and a gate that often asks gets switched off. About
    nine changes in ten need nobody: features, fixes, refactors, tests, documents, added settings
    with defaults, routine dependency updates and additive migrations are all `safe-to-deploy`.

    The question is whether reverting the change would undo whatever it does. Bugs, findings and
    missing tests are not yours: they have a gate of their own, and will be mended before this is
    deployed. Do not ask for a person because of them, nor because you cannot see everything. Nor
    for a step whose absence only fails a CI job, a build or an install, where it is seen at once.

    - `safe-to-deploy`: a revert undoes it, and it needs no step taken beforehand.
    - `needs-review`: you can name one concrete hazard. It rewrites or drops stored data; it needs a
      secret, setting or service that may not be there yet; old and new versions cannot run side by
      side; it withdraws an interface that others depend on; or it widens who may reach production.
    - `block`: deploying it will, on the evidence shown, lose data or take the service down.

    `confidence` is how sure you are of your verdict, not of the code. If you looked for those
    hazards and found none, it is 0.9 or more.
