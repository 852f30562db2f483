# Distributed under the terms of the GNU General Public License v2

# @ECLASS: cuda-gencode.eclass
# @MAINTAINER:
# maintainer-needed@gentoo.org
# @SUPPORTED_EAPIS: 8
# @BLURB: Give nvcc its GPUs and host compiler in builds that do not use CMake
# @DESCRIPTION:
# This eclass reads CUDAARCHS, which is CMake's list of GPU architectures, such
# as "86-real;90".

case ${EAPI} in
	8) ;;
	*) die "${ECLASS}: EAPI ${EAPI:-0} not supported" ;;
esac

if [[ -z ${_CUDA_GENCODE_ECLASS} ]]; then
_CUDA_GENCODE_ECLASS=1

# @FUNCTION: cuda-gencode_flags
# @DESCRIPTION:
# Prints the nvcc flags that select the GPU architectures in CUDAARCHS, in the
# same way as CMake does.
cuda-gencode_flags() {
	local item sm flags=()
	for item in ${CUDAARCHS//;/ }; do
		sm=${item%-*}
		case ${item} in
			all | all-major | native) flags+=( "-arch=${item}" ) ;;
			[1-9]*-real) flags+=( "-gencode=arch=compute_${sm},code=sm_${sm}" ) ;;
			[1-9]*-virtual) flags+=( "-gencode=arch=compute_${sm},code=compute_${sm}" ) ;;
			[1-9]*[0-9af]) flags+=( "-gencode=arch=compute_${sm},code="{sm,compute}"_${sm}" ) ;;
			*) die "CUDAARCHS has ${item}; write it like 86, 86-real, 86-virtual or native" ;;
		esac
	done
	echo "${flags[*]}"
}

# @FUNCTION: cuda-gencode_host_compiler
# @DESCRIPTION:
# Prints the path of the newest g++ that the default toolkit accepts, for builds
# that pass -ccbin. cuda.eclass's cuda_gccdir looks only below *pc-linux-gnu, and
# so finds nothing on arm64.
cuda-gencode_host_compiler() {
	local versions version folder found
	versions=$(cuda-config -s) || die "cuda-config cannot list the gcc versions that nvcc accepts"
	for version in ${versions}; do
		for folder in "${BROOT}/usr/${CHOST}/gcc-bin/${version%%.*}"{,.*}; do
			[[ -x ${folder}/g++ ]] && found=${folder}/g++
		done
	done
	[[ -n ${found} ]] || die "nvcc accepts gcc ${versions}, and none of these is installed for ${CHOST}"
	echo "${found}"
}

fi
