#!/usr/bin/env bash
# Runs inside a test container, as root. Lines that start with "nvoverlay:" are read by the harness.
set -u
job=/run/nvoverlay/job
package='' atoms=()

fault() {
	echo "nvoverlay: fault: $*"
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
	python3 "${job}/probe.py"
}

preflight() {
	[[ -e /var/db/repos/gentoo/profiles/repo_name || -n $(portageq get_repo_path / gentoo 2>/dev/null) ]] ||
		fault "the image has no ::gentoo tree. Give one with --tree, such as a clone of https://github.com/gentoo-mirror/gentoo"
	command -v sandbox >/dev/null || echo "nvoverlay: note: the image has no sandbox, so sandbox rules were not enforced"
	probe
}

merge() {
	emerge --ignore-default-opts --oneshot --verbose --color=n --nospinner --quiet-build=n \
		--autounmask=y --autounmask-continue=y --autounmask-keep-masks=y --autounmask-license=n \
		--usepkg --usepkg-exclude "${package}" --binpkg-changed-deps=y "$@" "${atoms[@]}"
}

build() {
	merge --buildpkg --buildpkg-exclude "${package}" && return
	# If the GPU has gone in the meantime, the failure is not the package's.
	probe
	return 1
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
configure_portage
keep_driver
open_devices

case $1 in
	preflight) preflight ;;
	fetch) preflight && echo "nvoverlay: phase: fetch" && merge --fetchonly ;;
	build) build ;;
	attend)
		build 2>&1 | tee /run/nvoverlay/results/build.log
		((PIPESTATUS[0] == 0)) && exit
		echo "The emerge failed. Its files are in /var/tmp/portage; leave this shell to go on."
		cd /var/tmp/portage && bash -i
		exit 1
		;;
esac
