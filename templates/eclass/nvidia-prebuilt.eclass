# Distributed under the terms of the GNU General Public License v2

# @ECLASS: nvidia-prebuilt.eclass
# @MAINTAINER:
# maintainer-needed@gentoo.org
# @SUPPORTED_EAPIS: 8
# @PROVIDES: nvidia-products
# @BLURB: Unpack NVIDIA's binary archives
# @DESCRIPTION:
# Checks the disk, and the host's GPUs and driver, before anything is downloaded. The
# driver is no dependency, because containers bring it in from outside.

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
# Sizes that add up to the download. Like the next three, it may have
# "flag? ( ... )" groups.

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
# The GPU architectures that it runs on, each like 86, 80-89, 90- or -79.

# @ECLASS_VARIABLE: NVIDIA_DOCS
# @DEFAULT_UNSET
# @DESCRIPTION:
# An array of the archive's files to install as documentation, beside its licence.

# @ECLASS_VARIABLE: PROVIDES_EXCLUDE
# @DESCRIPTION:
# Keeps Portage from taking a stub, or a profiler's own copy of a library, for the
# real one.
PROVIDES_EXCLUDE="*/stubs/* */nsight-*"

# @ECLASS_VARIABLE: REQUIRES_EXCLUDE
# @DESCRIPTION:
# The driver's libraries, which no dependency provides.
REQUIRES_EXCLUDE="libcuda.so.1 libnvidia-ml.so.1"

S=${WORKDIR}/stage

# @FUNCTION: _nvidia-prebuilt_check_disk
# @INTERNAL
# @DESCRIPTION:
# Asks for three times the download, as an estimate of its unpacked size.
_nvidia-prebuilt_check_disk() {
	local size total=1
	for size in $(nvidia-products_enabled "${NVIDIA_DOWNLOAD_MIB}"); do
		(( total += 3 * size ))
	done
	CHECKREQS_DISK_BUILD=${total}M "check-reqs_${EBUILD_PHASE_FUNC}"
}

# @FUNCTION: _nvidia-prebuilt_check_gpus
# @INTERNAL
# @DESCRIPTION:
# Warns of each kind of GPU here that is not in NVIDIA_GPUS.
_nvidia-prebuilt_check_gpus() {
	[[ -n ${NVIDIA_GPUS} ]] || return 0
	local sm range first last
	for sm in $(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . | grep -x '[0-9]*' | sort -u); do
		for range in $(nvidia-products_enabled "${NVIDIA_GPUS}"); do
			first=${range%-*} last=${range#*-}
			(( ${first:-sm} <= sm && sm <= ${last:-sm} )) && continue 2
		done
		ewarn "${P} cannot use this machine's sm_${sm} GPU. The overlay's scripts/choose-stack.py picks versions that can."
	done
}

# @FUNCTION: nvidia-prebuilt_pkg_pretend
# @DESCRIPTION:
# Checks the disk, and warns if a GPU or the loaded driver does not suit the package.
nvidia-prebuilt_pkg_pretend() {
	_nvidia-prebuilt_check_disk
	_nvidia-prebuilt_check_gpus

	local driver limit
	[[ -r /sys/module/nvidia/version ]] || return 0
	driver=$(</sys/module/nvidia/version)
	for limit in $(nvidia-products_enabled "${NVIDIA_MIN_DRIVER}"); do
		if ver_test "${driver}" -lt "${limit}"; then
			ewarn "The loaded NVIDIA driver, ${driver}, is too old: ${P} needs ${limit} or newer."
		fi
	done
	for limit in $(nvidia-products_enabled "${NVIDIA_MAX_DRIVER}"); do
		if [[ ${driver} != "${limit}".* ]] && ver_test "${driver}" -gt "${limit}"; then
			ewarn "The loaded NVIDIA driver, ${driver}, is too new: ${P} needs ${limit} or older."
		fi
	done
}

# @FUNCTION: nvidia-prebuilt_pkg_setup
# @DESCRIPTION:
# Checks the disk again, just before the build.
nvidia-prebuilt_pkg_setup() {
	_nvidia-prebuilt_check_disk
}

# @FUNCTION: nvidia-prebuilt_unpack
# @USAGE: <distfile> <new folder>
# @DESCRIPTION:
# Unpacks an archive so that its top directory, whatever its name, becomes the folder.
nvidia-prebuilt_unpack() {
	local scratch top
	scratch=$(mktemp -d "${WORKDIR}/unpack.XXXXXX") || die
	pushd "${scratch}" >/dev/null || die
	if [[ $1 == *.tar.zst ]]; then
		# unpack would pass over it without a word.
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
