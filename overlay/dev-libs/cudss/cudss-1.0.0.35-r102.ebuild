# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/dev-libs/cudss. Make changes there.

EAPI=8

inherit cuda-library-bin gpu-test

BASE_URI="https://developer.download.nvidia.com/compute/cudss/redist"

DESCRIPTION="GPU-accelerated direct solver for sparse linear systems"
HOMEPAGE="https://developer.nvidia.com/cudss"
SRC_URI="
	amd64? (
		cuda12? (
			${BASE_URI}/libcudss/linux-x86_64/libcudss-linux-x86_64-${PV}_cuda12-archive.tar.xz
		)
		cuda13? (
			${BASE_URI}/libcudss/linux-x86_64/libcudss-linux-x86_64-${PV}_cuda13-archive.tar.xz
		)
	)
	arm64? (
		cuda12? (
			${BASE_URI}/libcudss/linux-sbsa/libcudss-linux-sbsa-${PV}_cuda12-archive.tar.xz
		)
		cuda13? (
			${BASE_URI}/libcudss/linux-sbsa/libcudss-linux-sbsa-${PV}_cuda13-archive.tar.xz
		)
	)
"

LICENSE="NVIDIA-cuDSS"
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

# Optional: only the communication layers, which a program loads by name, need NCCL or Open MPI
REQUIRES_EXCLUDE+=" libmpi.so.40 libnccl.so.2"

CUDA_TOOLKIT="dev-util/nvidia-cuda-toolkit"
CUDA_LIBRARY_BUILDS=(
	12 "libcudss-linux-x86_64-${PV}_cuda12-archive.tar.xz"
	13 "libcudss-linux-x86_64-${PV}_cuda13-archive.tar.xz"
	12 "libcudss-linux-sbsa-${PV}_cuda12-archive.tar.xz"
	13 "libcudss-linux-sbsa-${PV}_cuda13-archive.tar.xz"
)
CUDA_LIBRARY_ENV=( CUDSS_DIR=. )

QA_PREBUILT="*"
NVIDIA_DOWNLOAD_MIB="
	cuda12? ( 301 )
	cuda13? ( 278 )
"
NVIDIA_GPUS="
	cuda12? ( 50- )
	cuda13? ( 75- )
"

NVIDIA_LIBRARIES="cudss"
NVIDIA_HEADERS="cudss.h"

src_compile() {
	cuda-library-bin_src_compile

	use test || return 0
	local GPU_TEST_TREE
	GPU_TEST_TREE="${S}/$(cuda-library_default_major)"

	gpu-test_compile "cuDSS solves sparse equations" <<-'EOF'
		nvcc "${FILESDIR}"/solve.cpp -lcudss -o solve
	EOF
}

src_test() {
	local GPU_TEST_TREE
	GPU_TEST_TREE="${S}/$(cuda-library_default_major)"
	gpu-test_sandbox write

	gpu-test_command "cuDSS solves sparse equations" 10m <<-'EOF'
		./solve
	EOF

	gpu-test_finish
}
