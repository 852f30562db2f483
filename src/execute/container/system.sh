# shellcheck shell=bash
# Makes the image ready for a step, and checks it. Sourced by step.sh.
job=${job:?}

fault() {
	echo "$*"
	nvoverlay_report fault message "$*"
	exit 1
}

# Any of Portage's configuration files may be a folder. Ours goes last in it, and replaces a lower layer's.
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

# Portage names a place for the tree even where there is none.
has_tree() {
	[[ -e /var/db/repos/gentoo/profiles/repo_name || -e $(portageq get_repo_path / gentoo 2>/dev/null)/profiles/repo_name ]]
}

check_tree() {
	has_tree ||
		fault "the image has no ::gentoo tree. Give one with --tree, such as a clone of https://github.com/gentoo-mirror/gentoo"
}

check_distdir() {
	[[ -w ${DISTDIR} ]] ||
		fault "a container cannot write to the folder of distfiles. Give --distdir a folder that you own."
}

# Not by LD_LIBRARY_PATH, which Portage would save for later phases. env-update rewrites ld.so.conf from env.d.
add_library_folder() {
	mkdir -p /etc/env.d
	echo "LDPATH=\"$1\"" >/etc/env.d/00-nvoverlay-driver
	grep -qsxF "$1" /etc/ld.so.conf || echo "$1" >>/etc/ld.so.conf
	ldconfig -X
}

# A build has no driver. To link and start what needs libcuda.so.1, it borrows the toolkit's stub.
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

attach_gpu() {
	[[ ! -d /run/nvoverlay/driver ]] || add_library_folder /run/nvoverlay/driver
	open_devices
	probe
}

# Whatever the engine does with ids, the job's folder belongs to the user who ran it.
give_files_back() {
	local folder
	for folder in /run/nvoverlay/{out,packages/*,results,work}; do
		[[ ! -d ${folder} ]] || chown -R --reference="${job}" "${folder}" 2>/dev/null
	done
}
