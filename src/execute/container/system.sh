# shellcheck shell=bash
# Prepares the container image for a step, and checks it. step.sh sources this file.
job=${job:?}

fault() {
	echo "$*"
	nvoverlay_report fault message "$*"
	exit 1
}

# Any of Portage's configuration files may be a folder. Our file sorts last in that folder, and replaces the copy from a
# lower layer.
configure_portage() {
	local file place hooks="source ${job}/hooks.sh"
	for file in "${job}"/portage/*; do
		place=/etc/portage/${file##*/}
		if [[ -f ${place} ]]; then
			mv "${place}" "${place}.old" && mkdir "${place}" && mv "${place}.old" "${place}/00-image.conf"
		fi
		mkdir -p "${place}"
		if [[ -d ${file} ]]; then
			cp "${file}"/* "${place}"
		else
			cp "${file}" "${place}/zz-nvoverlay"
		fi || fault "cannot write ${place}"
	done
	grep -qsxF "${hooks}" /etc/portage/bashrc || printf '\n%s\n' "${hooks}" >>/etc/portage/bashrc ||
		fault "cannot write /etc/portage/bashrc"
}

# Portage reports a path for ::gentoo even if the repository is not there, so this looks for one of its files.
has_tree() {
	[[ -e /var/db/repos/gentoo/profiles/repo_name || -e $(portageq get_repo_path / gentoo 2>/dev/null)/profiles/repo_name ]]
}

check_tree() {
	has_tree ||
		fault "the image has no ::gentoo repository. Give one with --tree, such as a clone of https://github.com/gentoo-mirror/gentoo"
}

check_distdir() {
	[[ -w ${DISTDIR} ]] ||
		fault "a container cannot write to the folder of distfiles. Give --distdir a folder that you own."
}

# This avoids LD_LIBRARY_PATH, which Portage would save for later phases. The folder also goes into env.d, because
# env-update rewrites ld.so.conf from there.
add_library_folder() {
	mkdir -p /etc/env.d
	echo "LDPATH=\"$1\"" >/etc/env.d/00-nvoverlay-driver
	grep -qsxF "$1" /etc/ld.so.conf || echo "$1" >>/etc/ld.so.conf
	ldconfig -X
}

# A build has no driver. It uses the CUDA toolkit's stub to link and start the programs that need libcuda.so.1.
with_driver_stub() {
	local folder=/run/nvoverlay/stub stubs=(/opt/cuda*/lib64/stubs/libcuda.so) status
	if [[ ! -e ${stubs[0]} ]]; then
		"$@"
		return
	fi
	mkdir -p "${folder}" && cp "${stubs[0]}" "${folder}/libcuda.so.1"
	add_library_folder "${folder}"
	"$@"
	status=$?
	rm -r "${folder}"
	ldconfig -X
	return "${status}"
}

# On Gentoo, only the group video may open the device nodes. Portage takes the build user's groups from `id -G`.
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

attach_gpu() {
	[[ ! -d /run/nvoverlay/driver ]] || add_library_folder /run/nvoverlay/driver
	open_devices
	probe
}

# The job's folder belongs to the user who ran nvoverlay, however the container engine maps ids. So its owner is used.
give_files_back() {
	local folder
	for folder in /run/nvoverlay/{out,packages/*,results,work}; do
		[[ ! -d ${folder} ]] || chown -R --reference="${job}" "${folder}" 2>/dev/null
	done
}
