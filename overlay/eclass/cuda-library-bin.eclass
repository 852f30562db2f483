# Distributed under the terms of the GNU General Public License v2

# @ECLASS: cuda-library-bin.eclass
# @MAINTAINER:
# maintainer-needed@gentoo.org
# @SUPPORTED_EAPIS: 8
# @PROVIDES: cuda-library nvidia-prebuilt
# @BLURB: Install a prebuilt library for several CUDA majors
# @DESCRIPTION:
# Unpacks the archive for each CUDA major whose flag is on, such as cuda13, and
# installs it with cuda-library.eclass.

case ${EAPI} in
	8) ;;
	*) die "${ECLASS}: EAPI ${EAPI:-0} not supported" ;;
esac

if [[ -z ${_CUDA_LIBRARY_BIN_ECLASS} ]]; then
_CUDA_LIBRARY_BIN_ECLASS=1

inherit cuda-library nvidia-prebuilt

# @ECLASS_VARIABLE: CUDA_LIBRARY_BUILDS
# @REQUIRED
# @DESCRIPTION:
# An array of pairs: a CUDA major, and a distfile with a build for it. An archive
# for several majors has a folder for each below lib, or else serves them all.

# @ECLASS_VARIABLE: CUDA_LIBRARY_KEEP
# @DEFAULT_UNSET
# @DESCRIPTION:
# An array of the archive's folders to keep beside bin, include and lib.

# @ECLASS_VARIABLE: CUDA_LIBRARY_RUNPATH
# @DEFAULT_UNSET
# @DESCRIPTION:
# Added to the run path of each shared library. Programs then get their lib folder.

# @ECLASS_VARIABLE: REQUIRES_EXCLUDE
# @DESCRIPTION:
# The files in /opt/nvidia are the builds for other majors than the default toolkit's.
# They serve a slot, which the user chooses, and get its libraries from env.sh.
REQUIRES_EXCLUDE+=" ${EPREFIX}/opt/nvidia/cuda*"

# @FUNCTION: cuda-library-bin_src_unpack
# @DESCRIPTION:
# Unpacks each wanted build as S/MAJOR.
cuda-library-bin_src_unpack() {
	local i major archive build
	for (( i = 0; i < ${#CUDA_LIBRARY_BUILDS[@]}; i += 2 )); do
		major=${CUDA_LIBRARY_BUILDS[i]} archive=${CUDA_LIBRARY_BUILDS[i + 1]}
		use "cuda${major}" || continue
		[[ " ${A} " == *" ${archive} "* ]] || continue
		build=${S}/${major}
		nvidia-prebuilt_unpack "${archive}" "${build}"
		if [[ -d ${build}/lib/${major} ]]; then
			mv "${build}"/{lib,all-majors} || die
			mv "${build}/all-majors/${major}" "${build}/lib" || die
			rm -r "${build}/all-majors" || die
		fi
	done
}

# @FUNCTION: _cuda-library-bin_add_runpath
# @INTERNAL
# @USAGE: <run path> <file>...
# @DESCRIPTION:
# Adds to the run path of each real ELF file that lacks it.
_cuda-library-bin_add_runpath() {
	local file current
	for file in "${@:2}"; do
		[[ -f ${file} && ! -L ${file} ]] || continue
		current=$(patchelf --print-rpath "${file}" 2>/dev/null) || continue
		[[ :${current}: == *:"$1":* ]] || patchelf --set-rpath "$1${current:+:${current}}" "${file}" || die
	done
}

# @FUNCTION: cuda-library-bin_src_compile
# @DESCRIPTION:
# Sets run paths and makes links, so that the tests see what will be installed.
cuda-library-bin_src_compile() {
	local build
	for build in "${S}"/*; do
		cuda-layout_tidy_libraries "${build}/lib"
		[[ -n ${CUDA_LIBRARY_RUNPATH} ]] || continue
		_cuda-library-bin_add_runpath "${CUDA_LIBRARY_RUNPATH}" "${build}"/lib/lib*.so*
		_cuda-library-bin_add_runpath "\$ORIGIN/../lib64" "${build}"/bin/*
	done
}

# @FUNCTION: cuda-library-bin_src_install
# @DESCRIPTION:
# Installs each build.
cuda-library-bin_src_install() {
	local build
	for build in "${S}"/*; do
		cuda-library_install "${build##*/}" "${build}" "${CUDA_LIBRARY_KEEP[@]}"
	done
	nvidia-prebuilt_docs "${build}"
}

fi

EXPORT_FUNCTIONS src_unpack src_compile src_install
