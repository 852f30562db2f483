# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/sci-ml/pytorch-bin. Make changes there.

EAPI=8

PYPI_PN=torch
PYTHON_COMPAT=( python3_12 python3_13 python3_14 )
PYTHON_WHEEL_COMPILED=1
inherit python-wheel gpu-test

DESCRIPTION="Tensors and neural networks in Python, as upstream builds them for CUDA"
HOMEPAGE="https://pytorch.org/"
SRC_URI="
	amd64? (
		python_targets_python3_12? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp312 cp312-manylinux_2_28_x86_64)
		)
		python_targets_python3_13? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp313 cp313-manylinux_2_28_x86_64)
		)
		python_targets_python3_14? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp314 cp314-manylinux_2_28_x86_64)
		)
	)
	arm64? (
		python_targets_python3_12? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp312 cp312-manylinux_2_28_aarch64)
		)
		python_targets_python3_13? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp313 cp313-manylinux_2_28_aarch64)
		)
		python_targets_python3_14? (
			$(pypi_wheel_url "${PYPI_PN}" "${PV}" cp314 cp314-manylinux_2_28_aarch64)
		)
	)
"

LICENSE="BSD Apache-2.0 Apache-2.0-with-LLVM-exceptions BSD-2 Boost-1.0 MIT GPL-3+ gcc-runtime-library-exception-3.1 NVIDIA-CUDA NVIDIA-NVSHMEM amd64? ( ISSL ) arm64? ( NVIDIA-NVPL )"
SLOT="0"
KEYWORDS="-* ~amd64 ~arm64"
IUSE="test"
RESTRICT="bindist mirror !test? ( test )"

RDEPEND="
	dev-util/nvidia-cuda-toolkit:=
	=dev-util/nvidia-cuda-toolkit-13*
	>=dev-libs/cudnn-9.24.0.43
	<dev-libs/cudnn-10
	>=dev-libs/cusparselt-0.8.1
	<dev-libs/cusparselt-1
	>=dev-libs/nccl-2.30.7
	<dev-libs/nccl-3
	>=dev-libs/nvshmem-3.4.5
	<dev-libs/nvshmem-4
	>=dev-python/cuda-bindings-13.0.3[${PYTHON_USEDEP}]
	<dev-python/cuda-bindings-14[${PYTHON_USEDEP}]
	dev-python/filelock[${PYTHON_USEDEP}]
	>=dev-python/fsspec-0.8.5[${PYTHON_USEDEP}]
	dev-python/jinja2[${PYTHON_USEDEP}]
	>=dev-python/networkx-2.5.1[${PYTHON_USEDEP}]
	>=dev-python/sympy-1.13.3[${PYTHON_USEDEP}]
	>=dev-python/triton-bin-3.8[${PYTHON_USEDEP}]
	<dev-python/triton-bin-3.9[${PYTHON_USEDEP}]
	>=dev-python/typing-extensions-4.10[${PYTHON_USEDEP}]
	>=dev-util/nvidia-cuda-toolkit-13.0.3[profiler]
	<dev-util/nvidia-cuda-toolkit-14[profiler]
	!sci-ml/caffe2
	!sci-ml/pytorch
	dev-python/numpy[${PYTHON_USEDEP}]
	dev-python/setuptools[${PYTHON_USEDEP}]
	arm64? ( virtual/zlib )
"
DEPEND="
	${RDEPEND}
	test? ( app-alternatives/ninja )
"
BDEPEND="test? ( dev-python/pytest[${PYTHON_USEDEP}] )"

# The dependencies above take the place of these requirements.
PYTHON_WHEEL_REPLACED=(
	cuda-toolkit
	nvidia-cudnn-cu13
	nvidia-cusparselt-cu13
	nvidia-nccl-cu13
	nvidia-nvshmem-cu13
	setuptools
)

# Only PyTorch loads its copies of these, so Portage must not take them for gcc's.
PROVIDES_EXCLUDE="libgfortran.so.* libgomp.so.*"

src_prepare() {
	distutils-r1_src_prepare

	# pytest takes its tests from the source folder.
	cp "${FILESDIR}"/test_gpu.py . || die
}

python_compile() {
	python-wheel_python_compile

	# torch loads any of NVIDIA's wheels that it finds on sys.path, even when it has our libraries.
	local module
	module=${BUILD_DIR}/install$(python_get_sitedir)/torch/__init__.py
	sed -Ei 's/^( +)_preload_cuda_deps\((required=False)?\)$/\1pass  # no wheels/' "${module}" || die
	grep -q '# no wheels$' "${module}" || die "torch now loads NVIDIA's wheels in another way"
	"${EPYTHON}" -m compileall -fq -o0 -o1 -o2 -s "${BUILD_DIR}/install" -p / "${module}" || die
}

python_compile_all() {
	use test || return 0

	gpu-test_compile "run a CUDA extension" <<-'EOF'
		"${EPYTHON}" "${FILESDIR}"/build-extension.py
	EOF
}

src_test() {
	gpu-test_sandbox write

	distutils-r1_src_test
	gpu-test_finish
}

python_test() {
	gpu-test_pytest test_gpu.py 10m

	gpu-test_command "run a CUDA extension" 10m <<-'EOF'
		"${EPYTHON}" "${FILESDIR}"/run-extension.py
	EOF
}
