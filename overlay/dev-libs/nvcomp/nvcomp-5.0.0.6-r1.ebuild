# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/dev-libs/nvcomp. Make changes there.

EAPI=8

inherit cuda-library-bin gpu-test

BASE_URI="https://developer.download.nvidia.com/compute/nvcomp/redist"

DESCRIPTION="GPU-accelerated lossless compression"
HOMEPAGE="https://developer.nvidia.com/nvcomp"
SRC_URI="
	amd64? (
		cuda11? (
			${BASE_URI}/nvcomp/linux-x86_64/nvcomp-linux-x86_64-${PV}_cuda11-archive.tar.xz
		)
		cuda12? (
			${BASE_URI}/nvcomp/linux-x86_64/nvcomp-linux-x86_64-${PV}_cuda12-archive.tar.xz
		)
		cuda13? (
			${BASE_URI}/nvcomp/linux-x86_64/nvcomp-linux-x86_64-${PV}_cuda13-archive.tar.xz
		)
	)
	arm64? (
		cuda11? (
			${BASE_URI}/nvcomp/linux-sbsa/nvcomp-linux-sbsa-${PV}_cuda11-archive.tar.xz
		)
		cuda12? (
			${BASE_URI}/nvcomp/linux-sbsa/nvcomp-linux-sbsa-${PV}_cuda12-archive.tar.xz
		)
		cuda13? (
			${BASE_URI}/nvcomp/linux-sbsa/nvcomp-linux-sbsa-${PV}_cuda13-archive.tar.xz
		)
	)
"

LICENSE="NVIDIA-nvCOMP"
SLOT="0/$(ver_cut 1)"
KEYWORDS="-* ~amd64 ~arm64"
IUSE="+cuda11 +cuda12 +cuda13 static-libs test"
REQUIRED_USE="|| ( cuda11 cuda12 cuda13 )"
RESTRICT="bindist mirror strip !test? ( test )"

RDEPEND="
	dev-util/nvidia-cuda-toolkit:=
	>=dev-util/nvidia-cuda-toolkit-11
	<dev-util/nvidia-cuda-toolkit-14
	!cuda11? ( >=dev-util/nvidia-cuda-toolkit-12 )
	!cuda12? (
		|| ( >=dev-util/nvidia-cuda-toolkit-13 <dev-util/nvidia-cuda-toolkit-12 )
	)
	!cuda13? ( <dev-util/nvidia-cuda-toolkit-13 )
"
DEPEND="${RDEPEND}"

CUDA_TOOLKIT="dev-util/nvidia-cuda-toolkit"
CUDA_LIBRARY_BUILDS=(
	11 "nvcomp-linux-x86_64-${PV}_cuda11-archive.tar.xz"
	12 "nvcomp-linux-x86_64-${PV}_cuda12-archive.tar.xz"
	13 "nvcomp-linux-x86_64-${PV}_cuda13-archive.tar.xz"
	11 "nvcomp-linux-sbsa-${PV}_cuda11-archive.tar.xz"
	12 "nvcomp-linux-sbsa-${PV}_cuda12-archive.tar.xz"
	13 "nvcomp-linux-sbsa-${PV}_cuda13-archive.tar.xz"
)

QA_PREBUILT="*"
NVIDIA_DOWNLOAD_MIB="
	cuda11? ( 21 )
	cuda12? ( 39 )
	cuda13? ( 36 )
"
NVIDIA_GPUS="
	cuda11? ( 70- )
	cuda12? ( 70- )
	cuda13? ( 75- )
"

NVIDIA_LIBRARIES="nvcomp"
NVIDIA_HEADERS="nvcomp.h"

src_compile() {
	cuda-library-bin_src_compile

	use test || return 0
	local GPU_TEST_TREE
	GPU_TEST_TREE="${S}/$(cuda-library_default_major)"

	gpu-test_compile "compress and restore" <<-'EOF'
		nvcc -std=c++17 "${FILESDIR}"/round-trip.cpp -lnvcomp -o round-trip
	EOF
}

src_test() {
	local GPU_TEST_TREE
	GPU_TEST_TREE="${S}/$(cuda-library_default_major)"
	gpu-test_sandbox write

	gpu-test_command "compress and restore" 10m <<-'EOF'
		./round-trip
	EOF

	gpu-test_finish
}
