# A substitute for ::gentoo's distutils-r1.eclass, with only the parts that the overlay and the tests use.
# The substitute builds only for the Python of the test environment.

IUSE="${PYTHON_COMPAT[*]/#/python_targets_}${DISTUTILS_EXT:+ debug}"
PYTHON_USEDEP="python_targets_python3_13(-)?"
BDEPEND="dev-python/gpep517[${PYTHON_USEDEP}]"
[[ ${DISTUTILS_USE_PEP517:?} == standalone ]] || BDEPEND+=" dev-python/${DISTUTILS_USE_PEP517}[${PYTHON_USEDEP}]"

python_gen_cond_dep() {
	echo "python_targets_python3_13? ( ${1//\$\{PYTHON_USEDEP\}/${PYTHON_USEDEP}} )"
}

python_get_sitedir() {
	echo "/usr/lib/${EPYTHON}/site-packages"
}

distutils_enable_tests() {
	BDEPEND+=" test? ( dev-python/$1[${PYTHON_USEDEP}] )"
}

distutils_wheel_install() {
	"${EPYTHON}" -m gpep517 install-wheel --destdir "$1" --interpreter "/usr/bin/${EPYTHON}" --optimize all "$2" ||
		die "Wheel install failed"
	rm -rf "$1$(python_get_sitedir)"/*.dist-info/{RECORD,licenses} || die
}

distutils-r1_python_compile() {
	"${EPYTHON}" -m gpep517 install-from-source --destdir "${BUILD_DIR}/install" || die "Wheel build failed"
}

distutils-r1_src_prepare() {
	default
}

distutils-r1_src_configure() {
	export EPYTHON=python3.13
	BUILD_DIR=${S}-python3_13
}

distutils-r1_src_compile() {
	if declare -F python_compile >/dev/null; then
		python_compile
	else
		distutils-r1_python_compile
	fi
	if declare -F python_compile_all >/dev/null; then
		PYTHONPATH=${BUILD_DIR}/install$(python_get_sitedir) python_compile_all
	fi
}

distutils-r1_src_test() {
	PYTHONPATH=${BUILD_DIR}/install$(python_get_sitedir) python_test
}

distutils-r1_src_install() {
	cp -a "${BUILD_DIR}"/install/. "${D}" || die
}

EXPORT_FUNCTIONS src_prepare src_configure src_compile src_test src_install
