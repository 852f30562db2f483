# The workflow tests and publishes new releases every night, and opens an issue if something is new.
# Use a self-hosted runner with a GPU, podman, gh and nvoverlay. The runner does not have to run Gentoo.
name: Nightly
on:
  schedule:
    - cron: "0 2 * * *"
  workflow_dispatch:
permissions:
  contents: write
  issues: write
concurrency: nightly

jobs:
  nightly:
    runs-on: self-hosted
    timeout-minutes: 1200
    steps:
      - uses: actions/checkout@v4
        with:
          # The checkout must have all branches, because the night adds to the remote's branch `sync`.
          fetch-depth: 0
      - run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
      # `head` shortens the summary, because GitHub refuses an issue of more than 65,536 characters.
      - run: |
          # shellcheck disable=SC2016
          nvoverlay nightly --nights ~/nights --push origin --budget 4h --notify 'head -c 60000 | gh issue create --title "$NVOVERLAY_HEADLINE" --body-file -'
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - if: always()
        run: head -c 1000000 ~/nights/last/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: results
          path: ~/nights/last/
