# The little of ::gentoo's distutils-r1.eclass that the tests use. It knows only the rig's Python.

IUSE="python_targets_python3_13"
PYTHON_USEDEP="python_targets_python3_13(-)?"
BDEPEND="dev-python/gpep517[${PYTHON_USEDEP}] dev-python/${DISTUTILS_USE_PEP517:?}[${PYTHON_USEDEP}]"

python_gen_cond_dep() {
	echo "python_targets_python3_13? ( ${1//\$\{PYTHON_USEDEP\}/${PYTHON_USEDEP}} )"
}

distutils_enable_tests() {
	BDEPEND+=" test? ( dev-python/$1[${PYTHON_USEDEP}] )"
}

distutils-r1_src_prepare() {
	default
}

distutils-r1_src_configure() {
	export EPYTHON=python3.13
}

distutils-r1_src_compile() {
	"${EPYTHON}" -m gpep517 install-from-source --destdir "${WORKDIR}/install" || die "Wheel build failed"
}

distutils-r1_src_test() {
	PYTHONPATH=${WORKDIR}/install/usr/lib/${EPYTHON}/site-packages python_test
}

distutils-r1_src_install() {
	cp -a "${WORKDIR}"/install/. "${D}" || die
}

EXPORT_FUNCTIONS src_prepare src_configure src_compile src_test src_install
