# shellcheck shell=bash
# /etc/portage/bashrc sources this file before each phase of each package.

# Portage is only reading the ebuild's metadata, and has no hooks yet.
[[ ${EBUILD_PHASE} == depend ]] && return

# shellcheck source=src/execute/container/events.sh
source /run/nvoverlay/job/events.sh

# The function runs in a subshell, so that the sandbox still forbids the build itself to write to the events file.
nvoverlay_hook() (
	addwrite "${NVOVERLAY_EVENTS}"
	nvoverlay_report "$@" package "${CATEGORY}/${PF}" repository "${PORTAGE_REPO_NAME}"
)

nvoverlay_began() {
	nvoverlay_hook began phase "$1" merge_type "${MERGE_TYPE}"
}

nvoverlay_died() {
	if [[ -n ${CHECKREQS_FAILED} && ${EBUILD_PHASE} == @(pretend|setup) ]]; then
		nvoverlay_hook requirements-unmet
	fi
	nvoverlay_hook died message "$*"
}

nvoverlay_merged() {
	nvoverlay_hook merged
}

# A build has no GPU. So a loop over /dev/nvidia*, as in cuda_add_sandbox, matched nothing and gave the sandbox the
# pattern itself. This function adds the device nodes that the loop would have found in an ordinary emerge.
nvoverlay_match_devices() {
	local access variable paths path node
	for access in deny predict read write; do
		variable=SANDBOX_${access^^}
		IFS=: read -ra paths <<<"${!variable}"
		for path in "${paths[@]}"; do
			[[ ${path} == /dev/*[*?[]* ]] || continue
			while IFS= read -r node; do
				# The sandbox cannot store a name with a colon, such as the names in /dev/char.
				[[ ${node} == *:* ]] || "add${access}" "${node}"
			done < <(compgen -G "${path}")
		done
	done
}

register_die_hook nvoverlay_died
register_success_hook nvoverlay_merged

case ${EBUILD_PHASE} in
	pretend | setup | unpack | prepare | configure | compile | install | preinst | postinst)
		nvoverlay_began "${EBUILD_PHASE}"
		;;
	test)
		# Portage has just restored the variables of the build, which had no GPU. The cell's settings replace them.
		if [[ -e /run/nvoverlay/job/cell ]]; then
			# shellcheck source=/dev/null
			source /run/nvoverlay/job/cell
			nvoverlay_match_devices
			nvoverlay_began test
		fi
		;;
	instprep) nvoverlay_began merge ;;
esac
