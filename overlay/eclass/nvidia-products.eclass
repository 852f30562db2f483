# Distributed under the terms of the GNU General Public License v2

# @ECLASS: nvidia-products.eclass
# @MAINTAINER:
# maintainer-needed@gentoo.org
# @SUPPORTED_EAPIS: 8
# @BLURB: Check that a package installs what it is for
# @DESCRIPTION:
# A vendor can change the layout of an archive at any release. This check makes
# that a failed build, and not an empty package.

case ${EAPI} in
	8) ;;
	*) die "${ECLASS}: EAPI ${EAPI:-0} not supported" ;;
esac

if [[ -z ${_NVIDIA_PRODUCTS_ECLASS} ]]; then
_NVIDIA_PRODUCTS_ECLASS=1

# @ECLASS_VARIABLE: NVIDIA_LIBRARIES
# @DEFAULT_UNSET
# @DESCRIPTION:
# Libraries that must be installed, without "lib" and without a suffix. Like
# the next two, it may have "flag? ( ... )" groups, which do not nest.

# @ECLASS_VARIABLE: NVIDIA_HEADERS
# @DEFAULT_UNSET
# @DESCRIPTION:
# Headers that must be installed.

# @ECLASS_VARIABLE: NVIDIA_PROGRAMS
# @DEFAULT_UNSET
# @DESCRIPTION:
# Programs that must be installed.

# @FUNCTION: nvidia-products_enabled
# @USAGE: <list>
# @DESCRIPTION:
# Prints the words of a list, less the "flag? ( ... )" groups whose flag is off.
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
# Succeeds if a file passes the test. Stubs and dangling links do not count.
_nvidia-products_has() {
	[[ -n $(find "$1" -name stubs -prune -o -xtype f \( "${@:2}" \) -print -quit) ]]
}

# @FUNCTION: nvidia-products_check
# @USAGE: [folder]
# @DESCRIPTION:
# Dies unless every product is somewhere below the folder, by default ED.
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
	[[ ${#missing[@]} -eq 0 ]] || die "Missing products: ${missing[*]}. Has upstream's layout changed?"
}

fi
