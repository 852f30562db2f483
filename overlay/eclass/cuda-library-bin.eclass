# Distributed under the terms of the GNU General Public License v2

# @ECLASS: cuda-library-bin.eclass
# @MAINTAINER:
# maintainer-needed@gentoo.org
# @SUPPORTED_EAPIS: 8
# @PROVIDES: cuda-library nvidia-prebuilt
# @BLURB: Install a prebuilt library for several CUDA major versions
# @DESCRIPTION:
# This eclass unpacks the archive for each CUDA major version whose USE flag is
# on, such as cuda13. It then installs each build with cuda-library.eclass.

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
# An array of pairs. Each pair is a CUDA major version, and the distfile that has
# the build for that version. An archive for several major versions may have a
# folder for each of them below lib. Otherwise the same files serve them all.

# @ECLASS_VARIABLE: CUDA_LIBRARY_KEEP
# @DEFAULT_UNSET
# @DESCRIPTION:
# An array of the archive's folders to keep beside bin, include and lib.

# @ECLASS_VARIABLE: CUDA_LIBRARY_RUNPATH
# @DEFAULT_UNSET
# @DESCRIPTION:
# A run path to add to each shared library. If this variable is set, each program
# also gets a run path to the lib folder of its build.

# @ECLASS_VARIABLE: REQUIRES_EXCLUDE
# @DESCRIPTION:
# Keeps Portage from recording the libraries that the files in /opt/nvidia need.
# Those files are the builds for other CUDA major versions than the default
# toolkit's. They are used with a slot that the user chooses, and they find that
# slot's libraries through env.sh.
REQUIRES_EXCLUDE+=" ${EPREFIX}/opt/nvidia/cuda*"

# @FUNCTION: cuda-library-bin_src_unpack
# @DESCRIPTION:
# Unpacks each build whose USE flag is on into S/MAJOR, such as S/13.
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
# Adds a run path to each ELF file that does not have it yet. Symbolic links are
# skipped.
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
