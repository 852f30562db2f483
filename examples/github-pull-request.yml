# Builds and installs what a pull request changes, with no GPU. It runs strangers' code, so keep it off your own runners.
# Set the repository variable NVOVERLAY_URL to nvoverlay's git URL, and `accept-licenses` in specs/overlay.yaml.
name: Pull request
on: pull_request
permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          # The checkout is a merge, whose first parent is the target branch.
          fetch-depth: 2
          persist-credentials: false
      - run: cargo install --locked --git "$NVOVERLAY_URL" nvoverlay
        env:
          NVOVERLAY_URL: ${{ vars.NVOVERLAY_URL }}
      - run: nvoverlay check
      # Add --cuda if every release is too much for the runner's disk.
      - run: nvoverlay test --build-only --sm 90 --changed-since HEAD^ --results ~/results
      - if: always()
        run: head -c 1000000 ~/results/summary.md >> "$GITHUB_STEP_SUMMARY"
