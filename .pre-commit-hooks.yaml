- id: diffproof
  name: diffproof
  description: Run diffproof's checks on what is about to be committed. No model is called.
  entry: diffproof review --staged --no-model --no-run
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
