# A substitute for ::gentoo's python-single-r1.eclass, with only the parts that the overlay uses.
# The substitute knows only the Python of the test environment.

IUSE="python_single_target_python3_13"
PYTHON_REQUIRED_USE="python_single_target_python3_13"
PYTHON_DEPS="python_single_target_python3_13? ( dev-lang/python:3.13 )"

python_gen_cond_dep() {
	echo "python_single_target_python3_13? ( ${1//\$\{PYTHON_USEDEP\}/python_targets_python3_13(-)} )"
}

python_domodule() {
	insinto "/usr/lib/${EPYTHON}/site-packages"
	doins -r "$@"
}

python-single-r1_pkg_setup() {
	export EPYTHON=python3.13 PYTHON=/usr/bin/python3.13
}

EXPORT_FUNCTIONS pkg_setup
