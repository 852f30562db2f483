# Distributed under the terms of the GNU General Public License v2

# @ECLASS: nvidia-prebuilt.eclass
# @MAINTAINER:
# maintainer-needed@gentoo.org
# @SUPPORTED_EAPIS: 8
# @PROVIDES: nvidia-products
# @BLURB: Unpack NVIDIA's binary archives
# @DESCRIPTION:
# This eclass checks the disk space, and the host's GPUs and driver, before anything
# is downloaded. The driver is not a dependency, because a container gets the
# driver from its host.

case ${EAPI} in
	8) ;;
	*) die "${ECLASS}: EAPI ${EAPI:-0} not supported" ;;
esac

if [[ -z ${_NVIDIA_PREBUILT_ECLASS} ]]; then
_NVIDIA_PREBUILT_ECLASS=1

inherit check-reqs nvidia-products

# @ECLASS_VARIABLE: NVIDIA_DOWNLOAD_MIB
# @DEFAULT_UNSET
# @DESCRIPTION:
# A list of sizes in MiB, which add up to the size of the download. The list may have
# "flag? ( ... )" groups, and so may NVIDIA_MIN_DRIVER, NVIDIA_MAX_DRIVER and
# NVIDIA_GPUS.

# @ECLASS_VARIABLE: NVIDIA_MIN_DRIVER
# @DEFAULT_UNSET
# @DESCRIPTION:
# The oldest driver that the package works with.

# @ECLASS_VARIABLE: NVIDIA_MAX_DRIVER
# @DEFAULT_UNSET
# @DESCRIPTION:
# The newest driver that the package works with. 510 includes every 510.x.

# @ECLASS_VARIABLE: NVIDIA_GPUS
# @DEFAULT_UNSET
# @DESCRIPTION:
# The GPU architectures that the package runs on. Write each item like 86, 80-89,
# 90- or -79.

# @ECLASS_VARIABLE: NVIDIA_DOCS
# @DEFAULT_UNSET
# @DESCRIPTION:
# An array of the archive's files to install as documentation, beside its licence.

# @ECLASS_VARIABLE: PROVIDES_EXCLUDE
# @DESCRIPTION:
# Keeps Portage from treating a stub, or a profiler's own copy of a library, as the
# real library.
PROVIDES_EXCLUDE="*/stubs/* */nsight-*"

# @ECLASS_VARIABLE: REQUIRES_EXCLUDE
# @DESCRIPTION:
# The driver's libraries, which no dependency provides.
REQUIRES_EXCLUDE="libcuda.so.1 libnvidia-ml.so.1"

# @ECLASS_VARIABLE: _NVIDIA_PREBUILT_FIT
# @INTERNAL
# @DESCRIPTION:
# The script that compares the limits on the GPU and the driver with the machine.
# nvidia-stack uses the same script, so the two always agree.
_NVIDIA_PREBUILT_FIT=${BASH_SOURCE[0]%/*}/nvidia-prebuilt-fit.py

S=${WORKDIR}/stage

# @FUNCTION: _nvidia-prebuilt_check_disk
# @INTERNAL
# @DESCRIPTION:
# Requires free disk space of three times the size of the download, as an estimate
# of the unpacked size.
_nvidia-prebuilt_check_disk() {
	local size total=1
	for size in $(nvidia-products_enabled "${NVIDIA_DOWNLOAD_MIB}"); do
		(( total += 3 * size ))
	done
	CHECKREQS_DISK_BUILD=${total}M "check-reqs_${EBUILD_PHASE_FUNC}"
}

# @FUNCTION: nvidia-prebuilt_pkg_pretend
# @DESCRIPTION:
# Checks the disk space, and warns if a GPU or the driver does not suit the package.
nvidia-prebuilt_pkg_pretend() {
	_nvidia-prebuilt_check_disk

	# The script may be missing, because a binary package can be merged on a machine without the overlay.
	[[ -n ${NVIDIA_GPUS}${NVIDIA_MIN_DRIVER}${NVIDIA_MAX_DRIVER} && -f ${_NVIDIA_PREBUILT_FIT} ]] || return 0
	local obstacle
	obstacle=$(python3 -I "${_NVIDIA_PREBUILT_FIT}" \
		--gpus="$(nvidia-products_enabled "${NVIDIA_GPUS}")" \
		--min-driver="$(nvidia-products_enabled "${NVIDIA_MIN_DRIVER}")" \
		--max-driver="$(nvidia-products_enabled "${NVIDIA_MAX_DRIVER}")")
	[[ -z ${obstacle} ]] || ewarn "${P} cannot run on this machine: it ${obstacle}."
}

# @FUNCTION: nvidia-prebuilt_pkg_setup
# @DESCRIPTION:
# Checks the disk space again, just before the build.
nvidia-prebuilt_pkg_setup() {
	_nvidia-prebuilt_check_disk
}

# @FUNCTION: nvidia-prebuilt_unpack
# @USAGE: <distfile> <new folder>
# @DESCRIPTION:
# Unpacks an archive, and renames its top directory to the new folder.
nvidia-prebuilt_unpack() {
	local scratch top
	scratch=$(mktemp -d "${WORKDIR}/unpack.XXXXXX") || die
	pushd "${scratch}" >/dev/null || die
	if [[ $1 == *.tar.zst ]]; then
		# The helper unpack would silently skip a zstd file.
		einfo "Unpacking $1"
		tar -I zstd -xof "${DISTDIR}/$1" || die
		chmod -R a+rX,u+w,go-w . || die
	else
		unpack "$1"
	fi
	top=( * )
	[[ ${#top[@]} -eq 1 && -d ${top[0]} ]] || die "$1 does not have one top directory"
	mkdir -p "${2%/*}" || die
	mv -T "${top[0]}" "$2" || die
	popd >/dev/null || die
	rm -r "${scratch}" || die
}

# @FUNCTION: nvidia-prebuilt_src_unpack
# @DESCRIPTION:
# Unpacks the package's one archive as S.
nvidia-prebuilt_src_unpack() {
	nvidia-prebuilt_unpack "${A% }" "${S}"
}

# @FUNCTION: nvidia-prebuilt_docs
# @USAGE: <folder>
# @DESCRIPTION:
# Installs the licence and NVIDIA_DOCS of an unpacked archive.
nvidia-prebuilt_docs() {
	[[ -f $1/LICENSE ]] && dodoc "$1"/LICENSE
	[[ ${#NVIDIA_DOCS[@]} -eq 0 ]] || dodoc -r "${NVIDIA_DOCS[@]/#/$1/}"
}

# @FUNCTION: nvidia-prebuilt_copy
# @USAGE: <folder> <destination>
# @DESCRIPTION:
# Installs the contents of a folder as they are.
nvidia-prebuilt_copy() {
	dodir "$2"
	cp -R --preserve=mode,timestamps "$1"/. "${ED}$2" || die
}

fi

EXPORT_FUNCTIONS pkg_pretend pkg_setup src_unpack
