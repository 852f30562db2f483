# Distributed under the terms of the GNU General Public License v2

# @ECLASS: nvidia-products.eclass
# @MAINTAINER:
# maintainer-needed@gentoo.org
# @SUPPORTED_EAPIS: 8
# @BLURB: Check that a package installs the expected files
# @DESCRIPTION:
# A vendor can change the layout of an archive in any release. With this check,
# such a change makes the build fail, and does not give an empty package.

case ${EAPI} in
	8) ;;
	*) die "${ECLASS}: EAPI ${EAPI:-0} not supported" ;;
esac

if [[ -z ${_NVIDIA_PRODUCTS_ECLASS} ]]; then
_NVIDIA_PRODUCTS_ECLASS=1

# @ECLASS_VARIABLE: NVIDIA_LIBRARIES
# @DEFAULT_UNSET
# @DESCRIPTION:
# The libraries that must be installed, each without "lib" and without a suffix.
# The list may have "flag? ( ... )" groups, and so may NVIDIA_HEADERS and
# NVIDIA_PROGRAMS. Groups cannot be nested.

# @ECLASS_VARIABLE: NVIDIA_HEADERS
# @DEFAULT_UNSET
# @DESCRIPTION:
# The headers that must be installed.

# @ECLASS_VARIABLE: NVIDIA_PROGRAMS
# @DEFAULT_UNSET
# @DESCRIPTION:
# The programs that must be installed.

# @FUNCTION: nvidia-products_enabled
# @USAGE: <list>
# @DESCRIPTION:
# Prints the words of a list, except those in a "flag? ( ... )" group whose flag is
# off.
nvidia-products_enabled() {
	local word on=1
	for word in $1; do
		case ${word} in
			*\?) use "${word%\?}" || on= ;;
			\() ;;
			\)) on=1 ;;
			*) [[ -z ${on} ]] || echo "${word}" ;;
		esac
	done
}

# @FUNCTION: _nvidia-products_has
# @INTERNAL
# @USAGE: <folder> <find test>...
# @DESCRIPTION:
# Succeeds if a file below the folder passes the test of find. Stubs and dangling
# links do not count.
_nvidia-products_has() {
	[[ -n $(find "$1" -name stubs -prune -o -xtype f \( "${@:2}" \) -print -quit) ]]
}

# @FUNCTION: nvidia-products_check
# @USAGE: [folder]
# @DESCRIPTION:
# Dies unless every expected file is somewhere below the folder. The default folder
# is ED.
nvidia-products_check() {
	local folder=${1:-${ED}} name missing=()
	for name in $(nvidia-products_enabled "${NVIDIA_LIBRARIES}"); do
		_nvidia-products_has "${folder}" -name "lib${name}.so*" -o -name "lib${name}.a" || missing+=( "lib${name}" )
	done
	for name in $(nvidia-products_enabled "${NVIDIA_HEADERS}"); do
		_nvidia-products_has "${folder}" -path "*/${name}" || missing+=( "${name}" )
	done
	for name in $(nvidia-products_enabled "${NVIDIA_PROGRAMS}"); do
		_nvidia-products_has "${folder}" -name "${name}" -executable || missing+=( "${name}" )
	done
	[[ ${#missing[@]} -eq 0 ]] || die "These expected files are missing: ${missing[*]}. Has upstream's layout changed?"
}

fi
