# Distributed under the terms of the GNU General Public License v2

# @ECLASS: cuda-layout.eclass
# @MAINTAINER:
# maintainer-needed@gentoo.org
# @SUPPORTED_EAPIS: 8
# @BLURB: The folders that CUDA toolkits and libraries are installed in
# @DESCRIPTION:
# The default CUDA toolkit is in /opt/cuda, and each slot is in /opt/cuda-X.Y.
# A library has a prefix for each CUDA major version, /opt/nvidia/cudaX/NAME.
# The library's build that matches the default toolkit is also in /opt/cuda.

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
# Prints a pkg-config file. If includedir belongs to a toolkit, pass the folder
# where that toolkit is during the build as the last argument. CUDA 13 moved
# Thrust, CUB and libcu++ from include to include/cccl. If the toolkit has
# include/cccl, the file names both folders.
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
# Adds the unversioned links that linkers and dlopen look for. If the package
# has the flag static-libs and that flag is off, also removes each static library
# that has a shared version, and CMake's files for static targets. The static
# CUDA runtime is kept, because nvcc links it by default.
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
