# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/dev-python/cupy. Make changes there.

EAPI=8

DISTUTILS_EXT=1
DISTUTILS_USE_PEP517=setuptools
PYTHON_COMPAT=( python3_12 python3_13 python3_14 )
inherit cuda-gencode multiprocessing distutils-r1 pypi gpu-test

DESCRIPTION="NumPy's and SciPy's arrays on a GPU"
HOMEPAGE="https://cupy.dev/"

LICENSE="MIT Apache-2.0 Apache-2.0-with-LLVM-exceptions BSD Boost-1.0"
SLOT="0"
KEYWORDS="~amd64 ~arm64"
IUSE="cutensor nccl test"
RESTRICT="!test? ( test )"

RDEPEND="
	dev-util/nvidia-cuda-toolkit:=
	>=dev-util/nvidia-cuda-toolkit-12
	<dev-util/nvidia-cuda-toolkit-14
	>=dev-python/cuda-pathfinder-1.3.4[${PYTHON_USEDEP}]
	<dev-python/cuda-pathfinder-2[${PYTHON_USEDEP}]
	>=dev-python/numpy-2[${PYTHON_USEDEP}]
	<dev-python/numpy-2.7[${PYTHON_USEDEP}]
	cutensor? ( >=dev-libs/cutensor-2.3:= )
	nccl? ( dev-libs/nccl:= )
"
DEPEND="${RDEPEND}"
BDEPEND="
	>=dev-python/cython-3.2[${PYTHON_USEDEP}]
	<dev-python/cython-3.3[${PYTHON_USEDEP}]
	>=dev-python/numpy-2[${PYTHON_USEDEP}]
	dev-python/packaging[${PYTHON_USEDEP}]
	>=dev-python/setuptools-77[${PYTHON_USEDEP}]
	dev-python/wheel[${PYTHON_USEDEP}]
"

# Optional: it comes with the driver, which a container gets from its host
REQUIRES_EXCLUDE+=" libcuda.so.1"

src_prepare() {
	distutils-r1_src_prepare

	# CuPy builds a module for each library that it finds, and only warns about the others.
	local name features=install/cupy_builder/_features.py
	for name in cusparselt cutensor nccl; do
		grep -q "_from_dict(CUDA_${name}, ctx)," "${features}" || die "CuPy now looks for ${name} in another way"
		if in_iuse "${name}" && use "${name}"; then
			sed -i "s/'name': '${name}',/& 'required': True,/" "${features}" || die
		else
			sed -i "/_from_dict(CUDA_${name}, ctx),/d" "${features}" || die
		fi
	done
}

src_compile() {
	gpu-test_sandbox predict

	# The default needs nvmath-python and cuda-core, which have no ebuilds.
	local -x CUPY_USE_CUDA_PYTHON=0
	local -x CUDA_PATH=${ESYSROOT}/opt/cuda CUPY_NUM_NVCC_THREADS=1 CUPY_NUM_BUILD_JOBS
	CUPY_NUM_BUILD_JOBS=$(get_makeopts_jobs)
	# The linker takes the stub of the driver's library. CuPy would put a folder that it knows of in the run path.
	local -x LIBRARY_PATH=${CUDA_PATH}/lib64/stubs
	if [[ -n ${CUDAARCHS} ]]; then
		# CuPy's own variable cannot say all that CUDAARCHS can. An empty one stops CuPy from adding its defaults.
		local -x CUPY_NVCC_GENERATE_CODE="" NVCC
		NVCC="${CUDA_PATH}/bin/nvcc $(cuda-gencode_flags)"
	fi

	distutils-r1_src_compile
}

src_test() {
	gpu-test_sandbox write

	distutils-r1_src_test
	gpu-test_finish
}

python_test() {
	gpu-test_command "run a raw kernel" 10m <<-'EOF'
		"${EPYTHON}" "${FILESDIR}"/raw-kernel.py
	EOF

	gpu-test_command "call the math libraries" 10m <<-'EOF'
		"${EPYTHON}" "${FILESDIR}"/call-libraries.py
	EOF
}
