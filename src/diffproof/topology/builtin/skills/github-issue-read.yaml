apiVersion: diffproof/v1
kind: Skill
metadata:
  id: github-issue-read
  description: Gives each unit its context, which holds the pull request's linked issues.
implementation:
  type: stage
  stage: context
