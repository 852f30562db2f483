# shellcheck shell=bash
# Reports to nvoverlay what happens in a container. judge/evidence.rs lists the events.
NVOVERLAY_EVENTS=/run/nvoverlay/events

# nvoverlay_report EVENT [KEY VALUE]...
nvoverlay_report() {
	local line="{\"event\": \"$1\"" value
	shift
	while [[ $# -gt 0 ]]; do
		value=${2//\\/\\\\}
		value=${value//\"/\\\"}
		value=${value//$'\n'/\\n}
		line+=", \"$1\": \"${value//[[:cntrl:]]/ }\""
		shift 2
	done
	printf '%s}\n' "${line}" >>"${NVOVERLAY_EVENTS}"
}
