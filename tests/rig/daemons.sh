# shellcheck shell=bash
# Starts daemons that end with the script which sources this. Their logs go into the folder ${logs}.
daemons=()
# The newest daemon is stopped first, because it may need the others.
stop_daemons() {
	for daemon in "${daemons[@]}"; do
		kill "${daemon}" && wait "${daemon}" || true
	done
}
trap stop_daemons EXIT

# start NAME COMMAND...
start() {
	"${@:2}" &>"${logs:?}/$1.log" &
	daemons=($! "${daemons[@]}")
}

await() {
	for _ in {1..600}; do
		"$@" &>/dev/null && return
		sleep 0.2
	done
	echo "rig: '$*' never succeeded; see ${logs}/*.log" >&2
	return 1
}
