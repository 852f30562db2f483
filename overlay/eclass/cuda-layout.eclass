# Distributed under the terms of the GNU General Public License v2

# @ECLASS: cuda-layout.eclass
# @MAINTAINER:
# maintainer-needed@gentoo.org
# @SUPPORTED_EAPIS: 8
# @BLURB: Where CUDA toolkits and libraries go
# @DESCRIPTION:
# The default toolkit is /opt/cuda, and each slot is /opt/cuda-X.Y. A library
# has a prefix for each CUDA major, /opt/nvidia/cudaX/NAME, and the build that
# matches the default toolkit is also in /opt/cuda.

case ${EAPI} in
	8) ;;
	*) die "${ECLASS}: EAPI ${EAPI:-0} not supported" ;;
esac

if [[ -z ${_CUDA_LAYOUT_ECLASS} ]]; then
_CUDA_LAYOUT_ECLASS=1

# @FUNCTION: cuda-layout_target
# @DESCRIPTION:
# Prints the folder of a toolkit that holds include and lib for this platform.
cuda-layout_target() {
	if use amd64; then
		echo targets/x86_64-linux
	elif in_iuse jetson && use jetson; then
		echo targets/aarch64-linux
	else
		echo targets/sbsa-linux
	fi
}

# @FUNCTION: cuda-layout_pkgconfig
# @USAGE: <library> <includedir> <libdir> [toolkit]
# @DESCRIPTION:
# Prints a pkg-config file. If includedir is a toolkit's, the last argument is the
# folder that holds that toolkit now. CUDA 13 moved Thrust, CUB and libcu++ from
# include to include/cccl, so the file then names both.
cuda-layout_pkgconfig() {
	local cflags="-I\${includedir}"
	[[ -n $4 && -d $4/include/cccl ]] && cflags+=" -I\${includedir}/cccl"
	cat <<-EOF || die
		includedir=${EPREFIX}$2
		libdir=${EPREFIX}$3

		Name: $1
		Description: lib$1 of ${CATEGORY}/${PN}
		Version: ${PV}
		Libs: -L\${libdir} -l$1
		Cflags: ${cflags}
	EOF
}

# @FUNCTION: cuda-layout_tidy_libraries
# @USAGE: <folder>
# @DESCRIPTION:
# Adds the unversioned links that linkers and dlopen look for. Without
# USE=static-libs, removes each static library that has a shared twin, except
# the runtime's, which nvcc links by default, and CMake's files for static targets.
cuda-layout_tidy_libraries() {
	local file
	for file in "$1"/lib*.so.*; do
		[[ -e ${file} && ! -e ${file%.so.*}.so ]] && { ln -s "${file##*/}" "${file%.so.*}.so" || die; }
	done
	in_iuse static-libs && ! use static-libs || return 0
	for file in "$1"/lib*_static*.a; do
		[[ -e ${file%_static*}.so && ${file##*/} != libcudart_static.a ]] && { rm "${file}" || die; }
	done
	rm -f "$1"/cmake/*/*-{static-targets,targets-static}*.cmake || die
}

fi
