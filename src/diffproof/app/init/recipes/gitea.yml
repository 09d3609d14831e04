name: diffproof
on:
  pull_request:
    types: [opened, synchronize, reopened, edited, closed]
  pull_request_review:
  issue_comment:
    types: [created]
jobs:
  review:
    # Without this, the bot's first comment would start a second review.
    if: github.actor != 'BOT'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: https://gitea.example.com/OWNER/diffproof@COMMIT
        env:
          GITEA_TOKEN: ${{ secrets.DIFFPROOF_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
