# The workflow builds and installs the packages that a pull request changes, and needs no GPU.
# A pull request can contain any code, so do not run this workflow on your own runners.
# Set the repository variable NVOVERLAY_URL to nvoverlay's git URL.
# List the licences that you accept under `accept-licenses` in specs/overlay.yaml.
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
          # The checkout is a merge commit. The test below compares it with its first parent, the target branch.
          fetch-depth: 2
          persist-credentials: false
      - run: cargo install --locked --git "$NVOVERLAY_URL" nvoverlay
        env:
          NVOVERLAY_URL: ${{ vars.NVOVERLAY_URL }}
      - run: nvoverlay check
      # If the runner's disk is too small for all the CUDA releases, choose some of them with --cuda.
      - run: nvoverlay test --build-only --sm 90 --changed-since HEAD^ --results ~/results
      - if: always()
        run: head -c 1000000 ~/results/summary.md >> "$GITHUB_STEP_SUMMARY"
