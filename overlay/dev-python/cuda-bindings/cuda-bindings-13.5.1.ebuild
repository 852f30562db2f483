# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/dev-python/cuda-bindings. Make changes there.

EAPI=8

PYTHON_COMPAT=( python3_12 python3_13 python3_14 )
PYTHON_WHEEL_COMPILED=1
inherit python-wheel gpu-test

DESCRIPTION="Python bindings for CUDA's driver, runtime and compilers"
HOMEPAGE="https://nvidia.github.io/cuda-python/"
SRC_URI="
	amd64? (
		python_targets_python3_12? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp312 cp312-manylinux_2_24_x86_64.manylinux_2_28_x86_64)
		)
		python_targets_python3_13? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp313 cp313-manylinux_2_24_x86_64.manylinux_2_28_x86_64)
		)
		python_targets_python3_14? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp314 cp314-manylinux_2_24_x86_64.manylinux_2_28_x86_64)
		)
	)
	arm64? (
		python_targets_python3_12? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp312 cp312-manylinux_2_24_aarch64.manylinux_2_28_aarch64)
		)
		python_targets_python3_13? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp313 cp313-manylinux_2_24_aarch64.manylinux_2_28_aarch64)
		)
		python_targets_python3_14? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp314 cp314-manylinux_2_24_aarch64.manylinux_2_28_aarch64)
		)
	)
"

LICENSE="Apache-2.0"
SLOT="0"
KEYWORDS="-* ~amd64 ~arm64"
IUSE="test"
RESTRICT="!test? ( test )"

RDEPEND="
	dev-util/nvidia-cuda-toolkit:=
	=dev-util/nvidia-cuda-toolkit-13*
	>=dev-python/cuda-pathfinder-1.4.2[${PYTHON_USEDEP}]
"
DEPEND="${RDEPEND}"

src_test() {
	gpu-test_sandbox write

	distutils-r1_src_test
	gpu-test_finish
}

python_test() {
	gpu-test_command "compile and launch a kernel" 10m <<-'EOF'
		"${EPYTHON}" "${FILESDIR}"/launch.py
	EOF
}
