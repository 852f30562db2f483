# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/dev-libs/cutensor. Make changes there.

EAPI=8

inherit cuda-library-bin gpu-test

BASE_URI="https://developer.download.nvidia.com/compute/cutensor/redist"

DESCRIPTION="GPU-accelerated tensor contraction, reduction and permutation"
HOMEPAGE="https://developer.nvidia.com/cutensor"
SRC_URI="
	amd64? (
		cuda12? (
			${BASE_URI}/libcutensor/linux-x86_64/libcutensor-linux-x86_64-${PV}_cuda12-archive.tar.xz
		)
		cuda13? (
			${BASE_URI}/libcutensor/linux-x86_64/libcutensor-linux-x86_64-${PV}_cuda13-archive.tar.xz
		)
	)
	arm64? (
		cuda12? (
			${BASE_URI}/libcutensor/linux-sbsa/libcutensor-linux-sbsa-${PV}_cuda12-archive.tar.xz
		)
		cuda13? (
			${BASE_URI}/libcutensor/linux-sbsa/libcutensor-linux-sbsa-${PV}_cuda13-archive.tar.xz
		)
	)
"

LICENSE="NVIDIA-cuTENSOR"
SLOT="0/$(ver_cut 1)"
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

# Optional: only cuTENSORMp, for several processes, needs dev-libs/nccl
REQUIRES_EXCLUDE+=" libnccl.so.2"

CUDA_TOOLKIT="dev-util/nvidia-cuda-toolkit"
CUDA_LIBRARY_BUILDS=(
	12 "libcutensor-linux-x86_64-${PV}_cuda12-archive.tar.xz"
	13 "libcutensor-linux-x86_64-${PV}_cuda13-archive.tar.xz"
	12 "libcutensor-linux-sbsa-${PV}_cuda12-archive.tar.xz"
	13 "libcutensor-linux-sbsa-${PV}_cuda13-archive.tar.xz"
)
CUDA_LIBRARY_ENV=( CUTENSOR_ROOT=. )

QA_PREBUILT="*"
NVIDIA_DOWNLOAD_MIB="
	cuda12? ( 494 )
	cuda13? ( 437 )
"
NVIDIA_GPUS="75-"

NVIDIA_LIBRARIES="
	cutensor
	cutensorMg
"
NVIDIA_HEADERS="cutensor.h"

src_compile() {
	cuda-library-bin_src_compile

	use test || return 0
	local GPU_TEST_TREE
	GPU_TEST_TREE="${S}/$(cuda-library_default_major)"

	gpu-test_compile "cuTENSOR contracts tensors" <<-'EOF'
		nvcc "${FILESDIR}"/contract.cpp -lcutensor -o contract
	EOF
}

src_test() {
	local GPU_TEST_TREE
	GPU_TEST_TREE="${S}/$(cuda-library_default_major)"
	gpu-test_sandbox write

	gpu-test_command "cuTENSOR contracts tensors" 10m <<-'EOF'
		./contract
	EOF

	gpu-test_finish
}
