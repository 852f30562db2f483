#!/usr/bin/env bash
# Runs one step inside a container, as root. execute/step.rs lists the steps.
set -u
job=/run/nvoverlay/job
out=/run/nvoverlay/out
# A disk with less room than this, in MiB, counts as full.
full_disk=64
# execute/portage.rs writes these parameters. A merge is `HOW ATOM [PKGDIR]`, and a fetch is `PHASE ATOM EBUILD`.
ebuild='' cpv='' atoms=() touched=() merges=() fetches=() uninstalls=() attended='' own_distdir=''
# shellcheck source=src/execute/container/events.sh
source "${job}/events.sh"
# shellcheck source=src/execute/container/system.sh
source "${job}/system.sh"
# shellcheck source=src/execute/container/parcel.sh
source "${job}/parcel.sh"

note_sandbox() {
	command -v sandbox >/dev/null ||
		nvoverlay_report note message "the image has no sandbox, so sandbox rules were not enforced"
}

diagnose() {
	python3 -B "${job}/diagnose.py" "$@" >>"${NVOVERLAY_EVENTS}"
	return 1
}

step_survey() {
	local has_tree=true last_build
	nvoverlay_report stage phase preflight
	has_tree || has_tree=false
	last_build=$(grep -shxE '[1-9][0-9]*' /var/db/pkg/*/*/BUILD_TIME | sort -n | tail -n 1)
	printf '{"has_tree": %s, "last_build": %s}' "${has_tree}" "${last_build:-null}" >"${out}/survey.json"
}

step_preflight() {
	nvoverlay_report stage phase preflight
	check_tree
	check_distdir
	note_sandbox
}

step_probe() {
	step_preflight
	attach_gpu
}

step_describe() {
	nvoverlay_report stage phase resolve
	check_tree
	python3 -B "${job}/describe.py" "${out}/described.json" "${atoms[@]}"
}

step_resolve() {
	nvoverlay_report stage phase resolve
	python3 -B "${job}/resolution.py" "${out}/resolution.json" && return
	check_tree
	diagnose resolve
}

# Prints a checksum of the unpacked sources, for builder/live.rs to read. The checksum ignores times, owners, and the
# files of version control systems such as git.
checksum_unpacked() (
	set -o pipefail
	cd /var/tmp/portage &&
		tar --create --format=gnu --sort=name --mtime=@0 --owner=0 --group=0 --exclude-vcs ./*/*/work | sha256sum
)

step_fetch() {
	local fetch phase atom file
	nvoverlay_report stage phase fetch
	check_distdir
	for fetch in "${fetches[@]}"; do
		read -r phase atom file <<<"${fetch}"
		ebuild "${file}" fetch || diagnose fetch "${atom}" || return
		[[ ${phase} == fetch ]] || EVCS_OFFLINE='' ebuild "${file}" "${phase}" || return
		[[ ${phase} == fetch ]] || checksum_unpacked >"${out}/unpacked" || return
	done
}

step_prepare() {
	nvoverlay_report stage phase start
	check_tree
	ebuild "${ebuild}" prepare
}

merge_one() {
	local how=$1 atom=$2
	local emerge=(emerge --ignore-default-opts --oneshot --verbose --color=n --nospinner --quiet-build=n)
	# The order of the merges is already decided, so --nodeps is enough. But Portage removes a blocked package only when
	# it resolves the dependencies itself.
	[[ ${#uninstalls[@]} -gt 0 || ${how} == download ]] || emerge+=(--nodeps)
	case ${how} in
		install) "${emerge[@]}" "${atom}" ;;
		build) PKGDIR=$3 "${emerge[@]}" --buildpkg "${atom}" ;;
		unpack) PKGDIR=$3 "${emerge[@]}" --usepkg --binpkg-respect-use=n --binpkg-changed-deps=n "${atom}" ;;
		download)
			PKGDIR=/var/cache/binhost/nvoverlay FEATURES="${FEATURES} binpkg-request-signature" \
				"${emerge[@]}" --getbinpkg "${atom}" &&
				PKGDIR=$3 quickpkg --include-config=y "${atom%::*}" &&
				rm -rf /var/cache/binhost
			;;
	esac
}

merge_all() {
	local merge words
	for merge in "${merges[@]}"; do
		read -ra words <<<"${merge}"
		merge_one "${words[@]}" || return
		nvoverlay_report placed atom "${words[1]}"
	done
}

step_layer() {
	nvoverlay_report stage phase merge
	with_driver_stub merge_all
}

step_compile() {
	nvoverlay_report stage phase start
	note_sandbox
	with_driver_stub ebuild "${ebuild}" compile
}

# Portage unpacks again if a distfile is newer than the work folder, which happens when the distfile was fetched again.
keep_compiled() {
	touch --no-create /var/tmp/portage/*/*/work
}

install_all() {
	local folder
	keep_compiled
	for folder in /var/tmp/portage/*/*/.compiled; do
		touch "${folder%/*}/.tested"
	done
	if [[ ${#uninstalls[@]} -gt 0 ]]; then
		CLEAN_DELAY=0 EMERGE_WARNING_DELAY=0 emerge --ignore-default-opts --unmerge "${uninstalls[@]/#/=}"
	fi
	# inventory.py needs the build folder, so Portage must not clean it.
	FEATURES="${FEATURES} noclean" ebuild "${ebuild}" merge && merge_all
}

take_inventory() {
	local notes note
	notes=$(python3 -B "${job}/inventory.py" "${cpv}" "${out}") || fault "the installed files could not be read"
	while read -r note; do
		[[ -z ${note} ]] || nvoverlay_report note message "${note}"
	done <<<"${notes}"
}

step_install() {
	nvoverlay_report stage phase start
	with_driver_stub install_all && take_inventory
}

step_update() {
	nvoverlay_report stage phase resolve
	with_driver_stub python3 -B "${job}/update.py" "${NVOVERLAY_EVENTS}" "${touched[@]}"
}

step_test() {
	nvoverlay_report stage phase preflight
	attach_gpu
	keep_compiled
	ebuild "${ebuild}" test && return
	probe
	return 1
}

# This step exists only for --keep-work. run_step copies the build folder after it.
step_keep() {
	nvoverlay_report stage phase report
}

memory_kills() {
	grep -w oom_kill /proc/vmstat
}

# A build may hide a failed write, so a full disk also fails a step that seemed to succeed.
check_disks() {
	local folder free
	for folder in "$@"; do
		free=$(df --block-size=1M --output=avail "${folder}" 2>/dev/null | tail -n 1)
		((${free:-full_disk} >= full_disk)) || fault "the disk that has the container's ${folder} is full"
	done
}

run_step() {
	local kills watcher status=0
	kills=$(memory_kills)
	python3 -BIS "${job}/disks.py" / /var/tmp "${DISTDIR}" /run/nvoverlay/results >>"${NVOVERLAY_EVENTS}" 2>/dev/null &
	watcher=$!
	# The step runs in a subshell, because it may call exit and the watcher must still be stopped.
	("step_$1") || status=1
	kill "${watcher}" 2>/dev/null
	if ((status)); then
		[[ $(memory_kills) == "${kills}" ]] || nvoverlay_report out-of-memory
		check_disks "${DISTDIR}" /run/nvoverlay/results
	fi
	check_disks / "${out}"
	if [[ -d /run/nvoverlay/work && (${status} -ne 0 || $1 == test || $1 == keep) ]]; then
		# Portage saves the values of --env in a build folder, so a web server must not be able to read the copy.
		chmod 700 /run/nvoverlay/work &&
			find /var/tmp/portage -mindepth 1 -maxdepth 1 -exec cp -a -t /run/nvoverlay/work {} +
	fi
	return "${status}"
}

attend_step() {
	run_step "$1" 2>&1 | tee "${out}/attended.log"
	((PIPESTATUS[0] == 0)) && return
	echo "The emerge failed. Its files are in /var/tmp/portage; exit this shell to continue."
	cd /var/tmp/portage && bash -i
	return 1
}

trap give_files_back EXIT
command -v emerge >/dev/null || fault "the image has no Portage. Use a stage3, or any image with emerge."
export DISTDIR=/run/nvoverlay/distfiles PORTAGE_TMPDIR=/var/tmp EVCS_OFFLINE=1 NOCOLOR=true
# shellcheck source=/dev/null
source "${job}/parameters"
# Portage links to the files that the shared folder already has. execute/distdir.rs explains the user's own folder.
[[ -z ${own_distdir} ]] || export PORTAGE_RO_DISTDIRS=${DISTDIR} DISTDIR=${DISTDIR}/${own_distdir}
# Portage cannot make namespaces without privileges. The container already has no network.
features=(
	sandbox usersandbox userpriv -pid-sandbox -ipc-sandbox -network-sandbox
	-news -noauto -buildpkg -getbinpkg -binpkg-multi-instance
	# nvoverlay flushes a layer to the disk once, when the layer is finished, so Portage need not do that after each merge.
	-merge-sync
)
# inventory.py reads Portage's log, so the log must not be compressed.
export FEATURES="${features[*]} ${FEATURES-} -compress-build-logs"
[[ ! -d ${job}/portage ]] || configure_portage

if [[ -n ${attended} ]]; then
	attend_step "$1"
else
	run_step "$1"
fi
