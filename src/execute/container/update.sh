# shellcheck shell=bash
# The step that updates the packages of the layers below to ${cpv}, as a user would. Sourced by step.sh.
# shellcheck disable=SC2154

# The image may be older than the tree. A user's machine is not, so the packages that the change leaves alone stay.
untouched_packages() {
	local names='s/-[0-9][^-]*(-r[0-9]+)?$//'
	comm -23 <(cd /var/db/pkg && printf '%s\n' */* | sed -E "${names}" | sort -u) \
		<(printf '%s\n' "${touched[@]}" | sed -E "${names}" | sort -u)
}

blame_the_update() {
	echo "error: $1"
	nvoverlay_report began phase update package "${cpv}" repository "${repository}" merge_type source
	nvoverlay_report died package "${cpv}" repository "${repository}" message "$1"
	return 1
}

update_all() {
	local broken symbols=(python3 -B "${job}/symbols.py" "${out}/symbols.json")
	local emerge=(
		emerge --ignore-default-opts --verbose --color=n --nospinner --quiet-build=n --autounmask=n
		--update --deep --newuse --exclude "$(untouched_packages | xargs)" "${atoms[@]}"
	)
	"${symbols[@]}" before "${cpv}" "${touched[@]}" || fault "the check of the consumers crashed"
	if ! "${emerge[@]}"; then
		# If no ebuild has begun, Portage found no way to update.
		grep -q '"began"' "${NVOVERLAY_EVENTS}" || nvoverlay_report unresolved
		return 1
	fi
	[[ -d /var/db/pkg/${cpv} ]] || blame_the_update "Portage passed over ${cpv}, and kept the earlier version" || return
	broken=$("${symbols[@]}" after) || fault "the check of the consumers crashed"
	[[ -z ${broken} ]] || blame_the_update "${broken}"
}

step_update() {
	nvoverlay_report stage phase resolve
	with_driver_stub update_all
}
