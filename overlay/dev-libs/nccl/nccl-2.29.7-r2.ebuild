# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/dev-libs/nccl. Make changes there.

EAPI=8

PYTHON_COMPAT=( python3_{12..14} )
inherit python-any-r1 cuda-gencode cuda-library gpu-test

DESCRIPTION="Collective communication between GPUs"
HOMEPAGE="https://developer.nvidia.com/nccl"
SRC_URI="https://github.com/NVIDIA/nccl/archive/refs/tags/v${PV}-1.tar.gz -> ${P}.tar.gz"
S="${WORKDIR}/${P}-1"

LICENSE="Apache-2.0 BSD"
SLOT="0/$(ver_cut 1)"
KEYWORDS="~amd64 ~arm64"
IUSE="static-libs test"
RESTRICT="!test? ( test )"

RDEPEND="
	dev-util/nvidia-cuda-toolkit:=
	>=dev-util/nvidia-cuda-toolkit-12
	<dev-util/nvidia-cuda-toolkit-14
"
DEPEND="${RDEPEND}"
BDEPEND="${PYTHON_DEPS}"

CUDA_TOOLKIT="dev-util/nvidia-cuda-toolkit"
CUDA_LIBRARY_ENV=( NCCL_ROOT=. )

NVIDIA_LIBRARIES="nccl"
NVIDIA_HEADERS="nccl.h"

src_compile() {
	MY_MAKE_ARGS=(
		CUDA_HOME="${ESYSROOT}/opt/cuda"
		CXX="$(cuda-gencode_host_compiler)"
		VERBOSE=1
	)
	[[ -n ${CUDAARCHS} ]] && MY_MAKE_ARGS+=( NVCC_GENCODE="$(cuda-gencode_flags)" )
	emake "${MY_MAKE_ARGS[@]}" src.build

	use test || return 0
	local GPU_TEST_TREE="${S}/build"

	gpu-test_compile "reduce on one GPU" <<-'EOF'
		nvcc "${FILESDIR}"/all-reduce.cpp -lnccl -o all-reduce
	EOF
}

src_test() {
	local GPU_TEST_TREE="${S}/build"
	gpu-test_sandbox write

	gpu-test_command "reduce on one GPU" 10m <<-'EOF'
		./all-reduce
	EOF

	gpu-test_finish
}

src_install() {
	cuda-library_install "$(cuda-library_default_major)" build
	einstalldocs
}
