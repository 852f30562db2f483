# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/dev-python/triton-bin. Make changes there.

EAPI=8

PYPI_PN=triton
PYTHON_COMPAT=( python3_12 python3_13 python3_14 )
PYTHON_WHEEL_COMPILED=1
inherit python-wheel gpu-test

DESCRIPTION="Language and compiler for GPU kernels that are written in Python"
HOMEPAGE="https://triton-lang.org/"
SRC_URI="
	amd64? (
		python_targets_python3_12? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp312 cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64)
		)
		python_targets_python3_13? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp313 cp313-manylinux_2_27_x86_64.manylinux_2_28_x86_64)
		)
		python_targets_python3_14? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp314 cp314-manylinux_2_27_x86_64.manylinux_2_28_x86_64)
		)
	)
	arm64? (
		python_targets_python3_12? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp312 cp312-manylinux_2_27_aarch64.manylinux_2_28_aarch64)
		)
		python_targets_python3_13? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp313 cp313-manylinux_2_27_aarch64.manylinux_2_28_aarch64)
		)
		python_targets_python3_14? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp314 cp314-manylinux_2_27_aarch64.manylinux_2_28_aarch64)
		)
	)
"

LICENSE="MIT Apache-2.0-with-LLVM-exceptions BSD NVIDIA-CUDA UoI-NCSA"
SLOT="0"
KEYWORDS="-* ~amd64 ~arm64"
IUSE="test"
RESTRICT="bindist mirror !test? ( test )"

RDEPEND="virtual/zlib"
DEPEND="${RDEPEND}"

# Only triton loads its copies of CUPTI, so Portage must not take them for the toolkit's.
PROVIDES_EXCLUDE="*/triton/backends/*"

src_test() {
	gpu-test_sandbox write

	distutils-r1_src_test
	gpu-test_finish
}

python_test() {
	gpu-test_command "compile and launch a kernel" 10m <<-'EOF'
		"${EPYTHON}" "${FILESDIR}"/softmax.py
	EOF
}
