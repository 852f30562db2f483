# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/dev-python/cuda-pathfinder. Make changes there.

EAPI=8

PYTHON_COMPAT=( python3_12 python3_13 python3_14 )
inherit python-wheel gpu-test

DESCRIPTION="Finds CUDA's libraries and headers for Python programs"
HOMEPAGE="https://nvidia.github.io/cuda-python/"
SRC_URI="$(pypi_wheel_url)"

LICENSE="Apache-2.0"
SLOT="0"
KEYWORDS="~amd64 ~arm64"
IUSE="test"
RESTRICT="!test? ( test )"

DEPEND="test? ( dev-util/nvidia-cuda-toolkit )"

src_test() {
	gpu-test_sandbox write

	distutils-r1_src_test
	gpu-test_finish
}

python_test() {
	gpu-test_command "find the toolkit and use its cuBLAS" 10m <<-'EOF'
		"${EPYTHON}" "${FILESDIR}"/find-toolkit.py
	EOF
}
