#!/usr/bin/env bash
# Runs inside a test container, as root.
set -u
job=/run/nvoverlay/job
package='' atoms=()
# A disk with less room than this, in MiB, counts as full.
full_disk=64
# shellcheck source=src/execute/container/events.sh
source "${job}/events.sh"

fault() {
	echo "$*"
	nvoverlay_report fault message "$*"
	exit 1
}

# Any of Portage's configuration files may be a folder. Ours goes last in it.
configure_portage() {
	local file place
	for file in "${job}"/portage/*; do
		place=/etc/portage/${file##*/}
		if [[ -f ${place} ]]; then
			mv "${place}" "${place}.old" && mkdir "${place}" && mv "${place}.old" "${place}/00-image.conf"
		fi
		mkdir -p "${place}"
		cp "${file}" "${place}/zz-nvoverlay" || fault "cannot write ${place}"
	done
	printf '\nsource %s\n' "${job}/hooks.sh" >>/etc/portage/bashrc || fault "cannot write /etc/portage/bashrc"
}

# env-update rewrites ld.so.conf after each merge, and would lose the driver.
keep_driver() {
	local library folder=/run/nvoverlay/driver
	if [[ -d ${folder} ]]; then
		echo "${folder}" >>/etc/ld.so.conf
		ldconfig -X
	else
		library=$(ldconfig -p | sed -n 's/^\s*libcuda\.so\.1 .*64) => //p' | head -n 1)
		folder=${library%/*}
	fi
	mkdir -p /etc/env.d
	[[ -z ${folder} ]] || echo "LDPATH=\"${folder}\"" >/etc/env.d/00-nvoverlay-driver
}

# Gentoo's device nodes are for the group video alone. Portage takes the build user's groups from `id -G`.
open_devices() {
	local node id
	for node in /dev/nvidia*; do
		[[ -c ${node} && $(stat -c %A "${node}") == c???rw?--- ]] || continue
		id=$(stat -c %g "${node}")
		getent group "${id}" >/dev/null || groupadd --gid "${id}" "gpu${id}"
		usermod --append --groups "${id}" portage
	done
}

probe() {
	local problem
	problem=$(python3 "${job}/probe.py" 2>&1) || fault "${problem:-the check of the GPU crashed}"
}

preflight() {
	nvoverlay_report stage phase preflight
	[[ -e /var/db/repos/gentoo/profiles/repo_name || -n $(portageq get_repo_path / gentoo 2>/dev/null) ]] ||
		fault "the image has no ::gentoo tree. Give one with --tree, such as a clone of https://github.com/gentoo-mirror/gentoo"
	command -v sandbox >/dev/null ||
		nvoverlay_report note message "the image has no sandbox, so sandbox rules were not enforced"
	probe
}

check_disks() {
	local folder free
	for folder in /var/tmp/portage / "${DISTDIR}" "${PKGDIR}" /run/nvoverlay/results; do
		free=$(df --block-size=1M --output=avail "${folder}" 2>/dev/null | tail -n 1)
		((${free:-full_disk} >= full_disk)) || fault "the disk behind the container's ${folder} is full"
	done
}

memory_kills() {
	grep -w oom_kill /proc/vmstat
}

# merge STEP [OPTION]...: if the emerge fails, it looks at all that the failure might be due to.
merge() {
	local kills
	kills=$(memory_kills)
	emerge "${options[@]}" --quiet-build=n --autounmask-continue=y "${@:2}" "${atoms[@]}" && return

	[[ $(memory_kills) == "${kills}" ]] || nvoverlay_report out-of-memory
	check_disks
	if grep -q '"began"' "${NVOVERLAY_EVENTS}"; then
		probe
	else
		NVOVERLAY_EMERGE_OPTIONS=${options[*]} python3 "${job}/diagnose.py" "$1" "${job}/pinned.json" >>"${NVOVERLAY_EVENTS}"
	fi
	return 1
}

fetch() {
	nvoverlay_report stage phase fetch
	merge fetch --fetchonly
}

build() {
	nvoverlay_report stage phase resolve
	merge build --buildpkg --buildpkg-exclude "${package}"
}

command -v emerge >/dev/null || fault "the image has no Portage. Use a stage3, or any image with emerge."
export DISTDIR=/run/nvoverlay/distfiles PKGDIR=/run/nvoverlay/packages
MAKEOPTS=-j$(nproc)
export MAKEOPTS
for parameters in "${job}"/parameters/*; do
	# shellcheck source=/dev/null
	source "${parameters}"
done
# Portage cannot make namespaces without privileges. The container has cut the network already.
export FEATURES="sandbox usersandbox userpriv -pid-sandbox -ipc-sandbox -network-sandbox -news ${FEATURES-}"
export NOCOLOR=true
options=(
	--ignore-default-opts --oneshot --verbose --color=n --nospinner
	--autounmask=y --autounmask-keep-masks=y --autounmask-license=n
	--usepkg --usepkg-exclude "${package}" --binpkg-changed-deps=y
)
configure_portage
keep_driver
open_devices

case $1 in
	preflight) preflight ;;
	fetch) preflight && fetch ;;
	build) build ;;
	attend)
		build 2>&1 | tee /run/nvoverlay/results/build.log
		((PIPESTATUS[0] == 0)) && exit
		echo "The emerge failed. Its files are in /var/tmp/portage; leave this shell to go on."
		cd /var/tmp/portage && bash -i
		exit 1
		;;
esac
