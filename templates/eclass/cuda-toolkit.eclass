# Distributed under the terms of the GNU General Public License v2

# @ECLASS: cuda-toolkit.eclass
# @MAINTAINER:
# maintainer-needed@gentoo.org
# @SUPPORTED_EAPIS: 8
# @PROVIDES: cuda-layout nvidia-prebuilt
# @BLURB: Assemble a CUDA toolkit from NVIDIA's component archives
# @DESCRIPTION:
# The installed toolkit has the same layout as NVIDIA's installer gives it, which
# nvcc, CMake and ::gentoo's packages expect. Only the default toolkit, in
# /opt/cuda, changes the system's environment. Every toolkit has an env.sh that
# sets up one shell.

case ${EAPI} in
	8) ;;
	*) die "${ECLASS}: EAPI ${EAPI:-0} not supported" ;;
esac

if [[ -z ${_CUDA_TOOLKIT_ECLASS} ]]; then
_CUDA_TOOLKIT_ECLASS=1

inherit cuda-layout nvidia-prebuilt

# @ECLASS_VARIABLE: CUDA_PREFIX
# @REQUIRED
# @DESCRIPTION:
# The folder to install into. The folder is /opt/cuda for the default toolkit,
# and /opt/cuda-X.Y for a slot.

# @ECLASS_VARIABLE: CUDA_MAX_GCC
# @REQUIRED
# @DESCRIPTION:
# The newest major version of gcc that nvcc accepts.

# @FUNCTION: cuda-toolkit_src_unpack
# @DESCRIPTION:
# Unpacks all the components, and merges them into one folder, S.
cuda-toolkit_src_unpack() {
	local archive component part=${WORKDIR}/component target folder
	target=${S}/$(cuda-layout_target)
	# bin/nsys cannot be used, because before 2025.5.2 that file is a template that was never filled in.
	local nsys="target-linux-*armv8/nsys"
	use amd64 && nsys="target-linux-x64/nsys"
	mkdir -p "${S}"/bin "${target}"/{include,lib} "${WORKDIR}"/licenses || die

	for archive in ${A}; do
		component=${archive%%-linux-*}
		nvidia-prebuilt_unpack "${archive}" "${part}"
		[[ -f ${part}/LICENSE ]] && { mv "${part}/LICENSE" "${WORKDIR}/licenses/${component}" || die; }
		case ${component} in
			nsight_compute) _cuda-toolkit_add_application "${part}" nsight-compute ncu ncu-ui ;;
			nsight_systems) _cuda-toolkit_add_application "${part}" nsight-systems "${nsys}" 'host-linux-*/nsys-ui' ;;
			*)
				[[ ${component} == cuda_cupti ]] && _cuda-toolkit_link_cupti "${part}"
				for folder in include lib lib64; do
					[[ -d ${part}/${folder} ]] && { cp -alf "${part}/${folder}"/. "${target}/${folder%64}" || die; }
				done
				# The component's pkg-config files are removed, because they name /usr/local/cuda.
				rm -rf "${part:?}"/{include,lib,lib64,pkg-config,pkgconfig,samples} || die
				cp -alf "${part}"/. "${S}" || die
				rm -r "${part}" || die
				;;
		esac
	done
	ln -s "$(cuda-layout_target)/include" "${S}/include" || die
	ln -s "$(cuda-layout_target)/lib" "${S}/lib64" || die
}

# @FUNCTION: _cuda-toolkit_add_application
# @INTERNAL
# @USAGE: <folder> <name> <program> [optional program]...
# @DESCRIPTION:
# Moves an application into a folder of its own, because it brings its own Qt and
# other libraries. Each program gets a script in bin that starts it. A program is
# given as a pattern for the end of a path, and the shallowest match is used.
_cuda-toolkit_add_application() {
	local pattern program path
	mv "$1" "${S}/$2" || die
	for pattern in "${@:3}"; do
		program=${pattern##*/}
		path=$(find "${S}/$2" -path "*/${pattern}" -xtype f -printf '%d %P\n' | sort -n | head -n 1)
		[[ -n ${path} || ${pattern} != "$3" ]] || die "$2 has no ${pattern}. Has upstream's layout changed?"
		[[ -n ${path} ]] || continue
		# A link would not work, because these programs look for their files beside $0.
		printf '#!/bin/sh\nexec "%s" "$@"\n' "${EPREFIX}${CUDA_PREFIX}/$2/${path#* }" > "${S}/bin/${program}" || die
		chmod +x "${S}/bin/${program}" || die
	done
}

# @FUNCTION: _cuda-toolkit_link_cupti
# @INTERNAL
# @USAGE: <folder>
# @DESCRIPTION:
# Adds links to CUPTI's files below extras, where NVIDIA's installer puts CUPTI.
_cuda-toolkit_link_cupti() {
	local file link
	while IFS= read -r file; do
		link=${S}/extras/CUPTI/${file/#lib/lib64}
		mkdir -p "${link%/*}" || die
		ln -sr "${S}/$(cuda-layout_target)/${file}" "${link}" || die
	done < <(cd "$1" && find include lib ! -type d ! -name '*.a')
}

# @FUNCTION: cuda-toolkit_src_prepare
# @DESCRIPTION:
# Makes the headers agree with glibc, and points nvcc at a compiler that it accepts.
cuda-toolkit_src_prepare() {
	_cuda-toolkit_fix_math 41 'sinpi|cospi'
	_cuda-toolkit_fix_math 42 'rsqrt'
	_cuda-toolkit_wrap_nvcc
	# Some builds of nvcc look in lib, and not below targets.
	sed -i '/^LIBRARIES/s|(TOP)/lib|&64|g' bin/nvcc.profile || die

	# CUDA 11's runtime has an OpenCL loader, which would hide the system's.
	rm -f lib64/libOpenCL.so* || die
	if in_iuse rdma && ! use rdma; then
		rm -f lib64/libcufile_rdma* || die
	fi
	cuda-layout_tidy_libraries lib64
	default
}

# @FUNCTION: _cuda-toolkit_fix_math
# @INTERNAL
# @USAGE: <glibc minor version> <pattern of function names>
# @DESCRIPTION:
# Fixes CUDA's declarations of the given functions. From the given version on,
# glibc declares these functions noexcept, and CUDA's own declarations must say
# the same. A macro checks the version of glibc at each compilation, so the fix
# still works after a glibc upgrade. Declarations that NVIDIA has already fixed
# are not changed.
_cuda-toolkit_fix_math() {
	local macro=__CUDA_THROW_FROM_GLIBC_2_$1 header
	local function="(double|float) +($2)f?\\((const )?(double|float) [a-z]+\\)"
	for header in include/crt/math_functions.h{,pp}; do
		cat - "${header}" > "${T}/header" <<-EOF || die
			#if !defined(${macro}) && !defined(__CUDACC_RTC__)
			#include <features.h>
			#if __GLIBC_PREREQ(2, $1)
			#define ${macro} __THROW
			#endif
			#endif
			#ifndef ${macro}
			#define ${macro}
			#endif
		EOF
		sed -E -e "s/^(extern .* ${function});/\\1 ${macro};/" \
			-e "s/^(__func__\\(${function}\\))(;|\\s*$)/\\1 ${macro}\\6/" "${T}/header" > "${header}" || die
	done
}

# @FUNCTION: _cuda-toolkit_wrap_nvcc
# @INTERNAL
# @DESCRIPTION:
# Replaces nvcc with a script that chooses a supported gcc each time it runs, so
# that gcc-config and gcc upgrades cannot break nvcc. A setting in nvcc.profile
# would come too late, because nvcc asks the gcc on PATH for its version before
# it reads that file.
#
# ccache cannot see which gcc the script chooses. It looks only at the script,
# and at most at the active gcc. So the script makes ccache run the preprocessor
# each time, and puts a digest of the compilers in the preprocessor's output.
_cuda-toolkit_wrap_nvcc() {
	mv bin/nvcc{,.real} || die
	sed -e "s|@MAX_GCC@|${CUDA_MAX_GCC}|" -e "s|@GCC_BIN@|${EPREFIX}/usr/${CHOST}/gcc-bin|" -e "s|@RELEASE@|${PVR}|" \
		> bin/nvcc <<-'EOF' || die
		#!/bin/bash
		nvcc=$(realpath "$0")

		# If the active gcc is too new, the newest that nvcc accepts goes before it.
		newest=@MAX_GCC@ active=$(gcc -dumpversion 2>/dev/null)
		if [[ ${active%%[!0-9]*} -gt ${newest} ]]; then
		  for (( version = newest; version >= 8; version-- )); do
		    for folder in "@GCC_BIN@/${version}"{,.*}; do
		      [[ -x ${folder}/g++ ]] && PATH=${folder}:${PATH} && break 2
		    done
		  done
		fi

		# ccache sets this variable for the programs that it starts.
		[[ -n ${CCACHE_DISABLE} ]] || exec "${nvcc}.real" "$@"

		# The linker has an option -E too.
		words=" $* " words=${words// -Xlinker -E/} words=${words// --linker-options -E/}
		if [[ ${words} == *" -E "* ]]; then
		  # With -###, the host compiler that nvcc really takes describes itself. The filter drops its command lines.
		  digest=$({
		    echo "@RELEASE@ ${NVCC_PREPEND_FLAGS} / ${NVCC_APPEND_FLAGS}"
		    "${nvcc}.real" "$@" -Xcompiler '-###' < /dev/null 2>&1 | grep -Ev '^( |#|[A-Z_]+=)'
		  } | sha256sum)
		  # ccache also hashes stderr, where the lines of nvcc -v name a new temporary file each time.
		  { "${nvcc}.real" "$@" -include "${nvcc}-ccache.h" "-D__NVCC_COMPILERS=compilers_${digest%% *}" 2>&1 >&3 |
		    grep -av '^#\$ ' >&2; } 3>&1
		  exit "${PIPESTATUS[0]}"
		fi

		# In depend mode, ccache never asks the preprocessor and so finds nothing. A second ccache does ask.
		caller=$(readlink "/proc/${PPID}/exe")
		if [[ ${caller} == */ccache && $("${caller}" --get-config depend_mode) == true ]]; then
		  exec env -u CCACHE_DISABLE -u CCACHE_DEPEND CCACHE_NODEPEND=1 "${caller}" "${nvcc}" "$@"
		fi
		exec "${nvcc}.real" "$@" -include "${nvcc}-ccache.h"
	EOF
	chmod +x bin/nvcc || die

	cat > bin/nvcc-ccache.h <<-'EOF' || die
		/* The script nvcc includes this file when ccache calls it. ccache's direct mode returns an object
		   without running that script, so it cannot know which compilers would make the object now.
		   ccache leaves that mode for a header that has the words __TIME__ or #embed, even in a comment. */

		/* ccache hashes the names of included files, and also leaves direct mode if one does not exist. */
		#ifdef __NVCC_COMPILERS
		#define __NVCC_QUOTE(name) #name
		#define __NVCC_FILE(name) __NVCC_QUOTE(name)
		#line 1 __NVCC_FILE(__NVCC_COMPILERS)
		#endif
	EOF
}

# @FUNCTION: cuda-toolkit_src_install
# @DESCRIPTION:
# Installs the toolkit, with pkg-config files and env.sh.
cuda-toolkit_src_install() {
	nvidia-products_check "${S}"
	dodir "${CUDA_PREFIX}/pkgconfig"
	cp -al "${S}"/. "${ED}${CUDA_PREFIX}" || die
	find "${ED}${CUDA_PREFIX}" -mindepth 2 -type d -empty -delete || die
	dodoc -r "${WORKDIR}"/licenses

	_cuda-toolkit_install_pkgconfig

	exeinto "${CUDA_PREFIX}/bin"
	newexe - cuda-config <<-EOF
		#!/bin/sh
		case \$1 in
		  -s | --supported) echo $(seq -s ' ' 8 "${CUDA_MAX_GCC}") ;;
		  *) echo "Usage: cuda-config -s (lists the gcc versions that nvcc accepts)" >&2; exit 1 ;;
		esac
	EOF

	insinto /etc/revdep-rebuild
	newins - "80${CUDA_PREFIX##*/}" <<< "SEARCH_DIRS_MASK=\"${EPREFIX}${CUDA_PREFIX}\""

	_cuda-toolkit_install_env_sh
	[[ ${CUDA_PREFIX} == /opt/cuda ]] || return 0
	newenvd - 99cuda <<-EOF
		PATH=${EPREFIX}/opt/cuda/bin
		PKG_CONFIG_PATH=${EPREFIX}/opt/cuda/pkgconfig
		LDPATH=${EPREFIX}/opt/cuda/lib64:${EPREFIX}/opt/cuda/nvvm/lib64
	EOF
	# From version 570 on, the driver writes the names of its threads below /proc/self/task (bug 926116).
	insinto /etc/sandbox.d
	newins - "80${PN}" <<< 'SANDBOX_PREDICT="/proc/self/task"'
}

# @FUNCTION: _cuda-toolkit_install_pkgconfig
# @INTERNAL
# @DESCRIPTION:
# Installs NAME.pc for each library. Each file also gets links with the names that
# NVIDIA uses, such as nvjitlink-13.0.pc.
_cuda-toolkit_install_pkgconfig() {
	local folder=${ED}${CUDA_PREFIX}/pkgconfig series file name parts=()
	series=$(ver_cut 1-2)
	# Stubs come first, so that a real library of the same name takes their place.
	for file in lib64/stubs/lib*.so lib64/lib*.so; do
		[[ -e ${file} ]] || continue
		name=${file##*/lib} name=${name%.so}
		cuda-layout_pkgconfig "${name}" "${CUDA_PREFIX}"/{include,"${file%/*}"} "${S}" > "${folder}/${name}.pc"
		[[ ${file} == lib64/libnppi?* ]] && parts+=( "${name}" )
	done
	if [[ ${#parts[@]} -gt 0 ]]; then
		cat > "${folder}/nppi.pc" <<-EOF || die
			Name: nppi
			Description: All the image libraries of NPP
			Version: ${PV}
			Requires: ${parts[*]} nppc
		EOF
	fi

	for file in "${folder}"/*.pc; do
		name=${file##*/} name=${name%.pc}
		ln -s "${name}.pc" "${folder}/${name}-${series}.pc" || die
		[[ ${name} == "${name,,}" ]] || ln -s "${name}.pc" "${folder}/${name,,}-${series}.pc" || die
	done
}

# @FUNCTION: _cuda-toolkit_install_env_sh
# @INTERNAL
# @DESCRIPTION:
# Installs the script that sets up a shell for this toolkit and its libraries.
_cuda-toolkit_install_env_sh() {
	sed -e "s|@PREFIX@|${EPREFIX}${CUDA_PREFIX}|g" -e "s|@OPT@|${EPREFIX}/opt|g" -e "s|@MAJOR@|$(ver_cut 1)|g" \
		> "${ED}${CUDA_PREFIX}/env.sh" <<-'EOF' || die
		# Source this to use @PREFIX@, and the libraries for CUDA @MAJOR@, in place of any other.

		_cuda_forget() {
		  set -- "$1" "$(printenv "$1" | tr : '\n' | sed -E '\#^@OPT@/(cuda(-[0-9.]+)?|nvidia/cuda[0-9]+)(/|$)#d' | paste -sd :)"
		  # To gcc, an empty list is the current folder.
		  if [ -n "$2" ]; then export "$1=$2"; else unset "$1"; fi
		}
		_cuda_prepend() {
		  [ ! -d "$2" ] || export "$1=$2$(printenv "$1" | sed 's/^./:&/')"
		}

		for _cuda_name in PATH LD_LIBRARY_PATH LIBRARY_PATH CPATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH; do
		  _cuda_forget "${_cuda_name}"
		done
		for _cuda_name in $(printenv | sed -n 's|^\([A-Za-z0-9_]*\)=@OPT@/nvidia/cuda[0-9][0-9]*/.*|\1|p'); do
		  unset "${_cuda_name}"
		done

		for _cuda_prefix in @PREFIX@ $(find @OPT@/nvidia/cuda@MAJOR@ -mindepth 1 -maxdepth 1 2>/dev/null); do
		  _cuda_prepend PATH "${_cuda_prefix}/bin"
		  _cuda_prepend LD_LIBRARY_PATH "${_cuda_prefix}/lib64"
		  _cuda_prepend PKG_CONFIG_PATH "${_cuda_prefix}/pkgconfig"
		  _cuda_prepend CMAKE_PREFIX_PATH "${_cuda_prefix}"
		  [ -f "${_cuda_prefix}/environment" ] || continue
		  _cuda_prepend CPATH "${_cuda_prefix}/include"
		  _cuda_prepend LIBRARY_PATH "${_cuda_prefix}/lib64"
		  while read -r _cuda_name; do export "${_cuda_name}"; done < "${_cuda_prefix}/environment"
		done
		_cuda_prepend LD_LIBRARY_PATH @PREFIX@/nvvm/lib64

		for _cuda_name in CUDA_HOME CUDA_PATH CUDA_ROOT CUDA_ROOT_DIR CUDAToolkit_ROOT; do
		  export "${_cuda_name}=@PREFIX@"
		done
		export CUDACXX=@PREFIX@/bin/nvcc
		unset -f _cuda_forget _cuda_prepend
		unset _cuda_name _cuda_prefix
	EOF
}

# @FUNCTION: cuda-toolkit_pkg_postinst
# @DESCRIPTION:
# Tells the user how to use a slot, when that slot is first installed.
cuda-toolkit_pkg_postinst() {
	[[ -z ${REPLACING_VERSIONS} && ${CUDA_PREFIX} != /opt/cuda ]] || return 0
	elog "To use CUDA ${SLOT} in a shell: source ${EPREFIX}${CUDA_PREFIX}/env.sh"
}

fi

EXPORT_FUNCTIONS src_unpack src_prepare src_install pkg_postinst
