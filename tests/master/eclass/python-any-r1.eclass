# A substitute for ::gentoo's python-any-r1.eclass, with only the parts that the overlay uses.

PYTHON_DEPS="|| ( dev-lang/python:3.14 dev-lang/python:3.13 dev-lang/python:3.12 )"

python-any-r1_pkg_setup() {
	export EPYTHON=python3
}

EXPORT_FUNCTIONS pkg_setup
