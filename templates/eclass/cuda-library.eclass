# Distributed under the terms of the GNU General Public License v2

# @ECLASS: cuda-library.eclass
# @MAINTAINER:
# maintainer-needed@gentoo.org
# @SUPPORTED_EAPIS: 8
# @PROVIDES: cuda-layout nvidia-products
# @BLURB: Install a library beside the CUDA toolkits
# @DESCRIPTION:
# Each build of the library gets the prefix /opt/nvidia/cudaX/NAME, which a
# toolkit's env.sh adds to the search paths. The files of the build for the
# default toolkit are in /opt/cuda, where ::gentoo's packages look for them and
# where preserve-libs works. The prefix of that build has links to those files.

case ${EAPI} in
	8) ;;
	*) die "${ECLASS}: EAPI ${EAPI:-0} not supported" ;;
esac

if [[ -z ${_CUDA_LIBRARY_ECLASS} ]]; then
_CUDA_LIBRARY_ECLASS=1

inherit cuda-layout nvidia-products

# @ECLASS_VARIABLE: CUDA_TOOLKIT
# @REQUIRED
# @DESCRIPTION:
# The package that installs /opt/cuda.

# @ECLASS_VARIABLE: CUDA_LIBRARY_ENV
# @DEFAULT_UNSET
# @DESCRIPTION:
# An array of NAME=path. env.sh sets each variable NAME to that path below the
# library's prefix.

# @FUNCTION: cuda-library_default_major
# @DESCRIPTION:
# Prints the major version of the default toolkit.
cuda-library_default_major() {
	local best
	best=$(best_version -d "${CUDA_TOOLKIT}")
	[[ -n ${best} ]] || die "${CUDA_TOOLKIT} is not installed"
	ver_cut 1 "${best#"${CUDA_TOOLKIT}"-}"
}

# @FUNCTION: cuda-library_install
# @USAGE: <major> <folder> [more subfolders]...
# @DESCRIPTION:
# Installs the folder's bin, include and lib as the build for a CUDA major
# version. Any further arguments name more subfolders to install.
cuda-library_install() {
	local prefix=/opt/nvidia/cuda$1/${PN} part setting library
	[[ -d $2/lib || -d $2/include ]] || die "The build for CUDA $1 has neither lib nor include"
	dodir "${prefix}"
	for part in bin include lib "${@:3}"; do
		# Hard links avoid copying gigabytes. With the slash, cp follows a symbolic link to the folder.
		[[ -d $2/${part} ]] && { cp -al "$2/${part}/" "${ED}${prefix}/${part}" || die; }
	done
	rm -rf "${ED}${prefix}"/lib/pkgconfig || die
	cuda-layout_tidy_libraries "${ED}${prefix}/lib"
	nvidia-products_check "${ED}${prefix}"

	read -r library _ <<< "$(nvidia-products_enabled "${NVIDIA_LIBRARIES}")"
	if [[ $1 == "$(cuda-library_default_major)" ]]; then
		_cuda-library_move_to_default "${prefix}"
		[[ -n ${library} ]] && _cuda-library_pkgconfig /opt/cuda "${library}" "${ESYSROOT}/opt/cuda"
	fi
	[[ -n ${library} ]] && _cuda-library_pkgconfig "${prefix}" "${library}"
	[[ -d ${ED}${prefix}/lib ]] && dosym lib "${prefix}/lib64"

	for setting in "${CUDA_LIBRARY_ENV[@]}"; do
		setting=${setting/=/=${EPREFIX}${prefix}/}
		echo "${setting%/.}"
	done > "${ED}${prefix}/environment" || die
}

# @FUNCTION: _cuda-library_pkgconfig
# @INTERNAL
# @USAGE: <prefix> <library> [toolkit]
# @DESCRIPTION:
# Installs NAME.pc for a prefix. The argument toolkit is passed on to
# cuda-layout_pkgconfig.
_cuda-library_pkgconfig() {
	dodir "$1/pkgconfig"
	cuda-layout_pkgconfig "$2" "$1/include" "$1/lib64" "$3" > "${ED}$1/pkgconfig/${PN}.pc"
}

# @FUNCTION: _cuda-library_move_to_default
# @INTERNAL
# @USAGE: <prefix>
# @DESCRIPTION:
# Moves a build into /opt/cuda, and leaves a link in place of each file. No folder
# becomes a link, because a later merge may not put a link where a folder is
# (PMS 13.4). Stubs are not moved, because some of them have the same names as the
# toolkit's stubs.
_cuda-library_move_to_default() {
	local target file destination
	target=/opt/cuda/$(cuda-layout_target)
	[[ -d ${ESYSROOT}${target} ]] ||
		die "The toolkit has no ${target}. Set USE=jetson in the same way for the toolkit and for ${PN}."
	while IFS= read -r -d '' file; do
		case ${file} in
			bin/*) destination=/opt/cuda/${file} ;;
			include/* | lib/*) destination=${target}/${file} ;;
			*) continue ;;
		esac
		dodir "${destination%/*}"
		mv "${ED}$1/${file}" "${ED}${destination}" || die
		dosym -r "${destination}" "$1/${file}"
	done < <(find "${ED}$1" -name stubs -prune -o ! -type d -printf '%P\0' | sort -z)
}

fi
