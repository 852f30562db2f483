#!/usr/bin/env bash
# One night of a bot, run in the project's folder: bump, test, and publish if the tests pass.
# Arguments go to `nvoverlay test`.
set -eu
nights=${NIGHTS:-${HOME}/nights}
tonight=${nights}/$(date +%F)

# A feed that is down, or one package that cannot be bumped, is no reason not to test the rest.
nvoverlay bump --commit || bump_status=$?

baseline=()
[[ -e ${nights}/last/results.json ]] && baseline=(--baseline "${nights}/last")
nvoverlay test --reuse --results "${tonight}" "${baseline[@]}" "$@" || test_status=$?
[[ -e ${tonight}/results.json ]] && ln -sfn "${tonight}" "${nights}/last"
[[ -z ${test_status-} ]] || exit "${test_status}"

nvoverlay publish --require "${tonight}"
git push origin HEAD sync
exit "${bump_status-0}"
