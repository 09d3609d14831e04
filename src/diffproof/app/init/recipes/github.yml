name: diffproof
on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review, edited, closed]
  pull_request_review:
    types: [submitted, dismissed]
  pull_request_review_comment:
    types: [created]
  issue_comment:
    types: [created]
permissions: {}
jobs:
  review:
    # An edit counts if it changes the base, and a comment if it could be meant for diffproof.
    if: >-
      (github.event.action != 'edited' || github.event.changes.base) &&
      (!github.event.comment || github.event.comment.user.type != 'Bot' &&
      (contains(github.event.comment.body, '@diffproof') || github.event.comment.in_reply_to_id))
    runs-on: ubuntu-24.04
    concurrency: diffproof-${{ github.event.pull_request.number || github.event.issue.number }}
    permissions:
      contents: read # write, for `@diffproof fix`
      issues: read
      pull-requests: write
      checks: write
      security-events: write # for Code Scanning
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # Other events can have secrets, as when a person reviews Dependabot's change, so
          # they check out the default branch.
          ref: ${{ github.event_name != 'pull_request' && github.event.repository.default_branch || '' }}
      # Install the project's dependencies here, as your test job does.
      - uses: OWNER/diffproof@COMMIT
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
