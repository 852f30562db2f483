# Distributed under the terms of the GNU General Public License v2

# @ECLASS: python-wheel.eclass
# @MAINTAINER:
# maintainer-needed@gentoo.org
# @SUPPORTED_EAPIS: 8
# @PROVIDES: distutils-r1 pypi
# @BLURB: Install upstream's wheels, and point them at the default CUDA toolkit
# @DESCRIPTION:
# SRC_URI names the wheels. Each version of Python gets the wheel that suits it,
# and distutils-r1 treats that wheel as one that it has built itself.

case ${EAPI} in
	8) ;;
	*) die "${ECLASS}: EAPI ${EAPI:-0} not supported" ;;
esac

if [[ -z ${_PYTHON_WHEEL_ECLASS} ]]; then
_PYTHON_WHEEL_ECLASS=1

# @ECLASS_VARIABLE: PYTHON_WHEEL_COMPILED
# @PRE_INHERIT
# @DEFAULT_UNSET
# @DESCRIPTION:
# Set this variable if the wheels are for one platform, and so contain compiled code.

# @ECLASS_VARIABLE: PYTHON_WHEEL_REPLACED
# @DEFAULT_UNSET
# @DESCRIPTION:
# An array of the requirements that are not met by a Python package of the same name.
# Write each name in lower case and with hyphens. These requirements are removed from
# the installed METADATA, so that pip does not download them into a venv that uses
# the system's packages.

# @ECLASS_VARIABLE: DISTUTILS_USE_PEP517
# @INTERNAL
# @DESCRIPTION:
# This value adds a dependency on the installer of wheels, and on no build system.
DISTUTILS_USE_PEP517=standalone

if [[ -n ${PYTHON_WHEEL_COMPILED} ]]; then
	DISTUTILS_EXT=1
	RESTRICT="strip"
	RDEPEND="sys-libs/glibc"
	BDEPEND="app-misc/pax-utils dev-util/patchelf"
	QA_PREBUILT="*"
	# No dependency provides the driver's libraries.
	REQUIRES_EXCLUDE="libcuda.so.1 libnvidia-ml.so.1"
fi

inherit distutils-r1 pypi

S=${WORKDIR}/${P}

# @FUNCTION: python-wheel_src_unpack
# @DESCRIPTION:
# Makes an empty S, and unpacks the distfiles that are not wheels.
python-wheel_src_unpack() {
	local file
	mkdir -p "${S}" || die
	for file in ${A}; do
		[[ ${file} == *.whl ]] || unpack "${file}"
	done
}

# @FUNCTION: _python-wheel_choose
# @INTERNAL
# @DESCRIPTION:
# Prints the name of the wheel that is best for EPYTHON.
_python-wheel_choose() {
	local abi=${EPYTHON#python3.} stable=abi3 minor tag file words
	# A free-threaded Python, such as 3.14t, has a stable ABI of its own.
	[[ ${abi} == *t ]] && stable=abi3t

	local tags=( "cp3${abi%t}-cp3${abi}" )
	for (( minor = ${abi%t}; minor >= 0; minor-- )); do
		tags+=( "cp3${minor}-${stable}" )
	done
	tags+=( "cp3${abi%t}-none" )
	for (( minor = ${abi%t}; minor >= 0; minor-- )); do
		tags+=( "py3${minor}-none" )
	done

	for tag in "${tags[@]}" py3-none; do
		for file in ${A}; do
			[[ ${file} == *-*-*-*-*.whl ]] || continue
			# A name ends with lists of Pythons, ABIs and platforms, each joined by dots.
			IFS=- read -ra words <<< "${file}"
			if [[ .${words[-3]}. == *".${tag%-*}."* && .${words[-2]}. == *".${tag#*-}."* ]]; then
				echo "${file}"
				return
			fi
		done
	done
	die "No wheel in SRC_URI is for ${EPYTHON}"
}

# @FUNCTION: _python-wheel_fix_run_paths
# @INTERNAL
# @USAGE: <site-packages>
# @DESCRIPTION:
# Rewrites the run path of each ELF file. A run path keeps the folders of this wheel
# and of other Python packages. It loses the folders of NVIDIA's library wheels, and
# the folders on the machine that built the wheel. In their place it gets the default
# toolkit's folder, which also has the CUDA libraries.
_python-wheel_fix_run_paths() {
	local old new file entry entries folder
	while IFS=';' read -r old file; do
		old=${old//\{ORIGIN\}/ORIGIN}
		IFS=: read -ra entries <<< "${old}"
		new=
		for entry in "${entries[@]}"; do
			[[ ${entry} == \$ORIGIN* ]] || continue
			folder=$(realpath -m --relative-to="$1" "${file%/*}${entry#\$ORIGIN}") || die
			# A wheel may give all its files the same run path. From some files, that path
			# ends up one level above site-packages.
			case ${folder} in
				nvidia/* | ../nvidia/* | cusparselt/* | cutensor/* | tensorrt*_libs) [[ -d $1/${folder} ]] || continue ;;
			esac
			new+=${entry}:
		done
		[[ ${new} == "${old}:" ]] && continue
		# An RPATH is needed because it is searched before LD_LIBRARY_PATH, which may have libraries
		# with the same sonames for another CUDA major version.
		patchelf --force-rpath --set-rpath "${new}${EPREFIX}/opt/cuda/lib64" "${file}" || die
	done < <(scanelf -qyRF '%r;%F' "$1")
}

# @FUNCTION: python-wheel_python_compile
# @DESCRIPTION:
# Installs the wheel for EPYTHON below BUILD_DIR, where the tests import it, and
# edits the installed files there. distutils-r1 removes RECORD, so the edits leave
# no wrong digest behind.
python-wheel_python_compile() {
	local wheel site name
	wheel=$(_python-wheel_choose) || die
	site=${BUILD_DIR}/install$(python_get_sitedir)
	distutils_wheel_install "${BUILD_DIR}/install" "${DISTDIR}/${wheel}"

	# distutils-r1 has just removed the licence files. They are copied to S, so that a change to them is noticed.
	"${EPYTHON}" - "${DISTDIR}/${wheel}" "${S}" <<-'EOF' || die
		import pathlib, re, sys, zipfile
		wheel = zipfile.ZipFile(sys.argv[1])
		for name in wheel.namelist():
		    if found := re.fullmatch(r"[^/]+\.dist-info/(?:licenses/)?((?i:licen[cs]e|copying)[^/]*)", name):
		        pathlib.Path(sys.argv[2], found[1]).write_bytes(wheel.read(name))
	EOF

	for name in "${PYTHON_WHEEL_REPLACED[@]}"; do
		# The headers end at the first empty line.
		sed -Ei "1,/^\r?$/{/^Requires-Dist: *${name//-/[-_.]+}([^-_.a-z0-9]|$)/Id}" "${site}"/*.dist-info/METADATA || die
	done
	[[ -z ${PYTHON_WHEEL_COMPILED} ]] || _python-wheel_fix_run_paths "${site}"
}

# @FUNCTION: python_compile
# @DESCRIPTION:
# Calls python-wheel_python_compile. An ebuild's own python_compile must do so too.
python_compile() {
	python-wheel_python_compile
}

fi

EXPORT_FUNCTIONS src_unpack
