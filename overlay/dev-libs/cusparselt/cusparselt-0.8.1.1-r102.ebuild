# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/dev-libs/cusparselt. Make changes there.

EAPI=8

inherit cuda-library-bin gpu-test

BASE_URI="https://developer.download.nvidia.com/compute/cusparselt/redist"

DESCRIPTION="GPU-accelerated multiplication of matrices with structured sparsity"
HOMEPAGE="https://docs.nvidia.com/cuda/cusparselt/"
SRC_URI="
	amd64? (
		cuda12? (
			${BASE_URI}/libcusparse_lt/linux-x86_64/libcusparse_lt-linux-x86_64-${PV}_cuda12-archive.tar.xz
		)
		cuda13? (
			${BASE_URI}/libcusparse_lt/linux-x86_64/libcusparse_lt-linux-x86_64-${PV}_cuda13-archive.tar.xz
		)
	)
	arm64? (
		cuda12? (
			${BASE_URI}/libcusparse_lt/linux-sbsa/libcusparse_lt-linux-sbsa-${PV}_cuda12-archive.tar.xz
		)
		cuda13? (
			${BASE_URI}/libcusparse_lt/linux-sbsa/libcusparse_lt-linux-sbsa-${PV}_cuda13-archive.tar.xz
		)
	)
"

LICENSE="NVIDIA-cuSPARSELt"
SLOT="0/$(ver_cut 1-2)"
KEYWORDS="-* ~amd64 ~arm64"
IUSE="+cuda12 +cuda13 static-libs test"
REQUIRED_USE="|| ( cuda12 cuda13 )"
RESTRICT="bindist mirror strip !test? ( test )"

RDEPEND="
	dev-util/nvidia-cuda-toolkit:=
	>=dev-util/nvidia-cuda-toolkit-12
	<dev-util/nvidia-cuda-toolkit-14
	!cuda12? ( >=dev-util/nvidia-cuda-toolkit-13 )
	!cuda13? ( <dev-util/nvidia-cuda-toolkit-13 )
"
DEPEND="${RDEPEND}"

CUDA_TOOLKIT="dev-util/nvidia-cuda-toolkit"
CUDA_LIBRARY_BUILDS=(
	12 "libcusparse_lt-linux-x86_64-${PV}_cuda12-archive.tar.xz"
	13 "libcusparse_lt-linux-x86_64-${PV}_cuda13-archive.tar.xz"
	12 "libcusparse_lt-linux-sbsa-${PV}_cuda12-archive.tar.xz"
	13 "libcusparse_lt-linux-sbsa-${PV}_cuda13-archive.tar.xz"
)
CUDA_LIBRARY_ENV=( CUSPARSELT_ROOT=. )

QA_PREBUILT="*"
NVIDIA_DOWNLOAD_MIB="
	cuda12? ( 298 )
	cuda13? ( 406 )
"
NVIDIA_GPUS="80-"

NVIDIA_LIBRARIES="cusparseLt"
NVIDIA_HEADERS="cusparseLt.h"

src_compile() {
	cuda-library-bin_src_compile

	use test || return 0
	local GPU_TEST_TREE
	GPU_TEST_TREE="${S}/$(cuda-library_default_major)"

	gpu-test_compile "multiply a sparse matrix" <<-'EOF'
		nvcc "${FILESDIR}"/multiply.cpp -lcusparseLt -lcusparse -o multiply
	EOF
}

src_test() {
	local GPU_TEST_TREE
	GPU_TEST_TREE="${S}/$(cuda-library_default_major)"
	gpu-test_sandbox write

	gpu-test_command "multiply a sparse matrix" 10m <<-'EOF'
		./multiply
	EOF

	gpu-test_finish
}
