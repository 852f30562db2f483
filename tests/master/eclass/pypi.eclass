# A substitute for ::gentoo's pypi.eclass, with only the parts that the overlay uses.
# The URLs have the real paths, on a host that serves nothing.

: "${PYPI_PN:=${PN}}"

pypi_normalize_name() {
	local name=${1//[.-]/_}
	echo "${name,,}"
}

pypi_translate_version() {
	local version=${1/_alpha/a}
	version=${version/_beta/b} version=${version/_pre/.dev} version=${version/_rc/rc}
	echo "${version/_p/.post}"
}

pypi_sdist_url() {
	local name
	[[ $1 == --no-normalize ]] && shift && name=${1-${PYPI_PN}}
	local project=${1-${PYPI_PN}} version=${2-$(pypi_translate_version "${PV}")}
	: "${name:=$(pypi_normalize_name "${project}")}"
	echo "https://files.example.org/packages/source/${project::1}/${project}/${name}-${version}${3-.tar.gz}"
}

pypi_wheel_url() {
	local project=${1-${PYPI_PN}} version=${2-$(pypi_translate_version "${PV}")} python=${3-py3} name
	name=$(pypi_normalize_name "${project}")-${version}-${python}-${4-none-any}.whl
	echo "https://files.example.org/packages/${python}/${project::1}/${project}/${name}"
}

SRC_URI=$(pypi_sdist_url ${PYPI_NO_NORMALIZE:+--no-normalize})
S=${SRC_URI##*/} S=${WORKDIR}/${S%.tar.gz}
