# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/dev-util/nvbandwidth. Make changes there.

EAPI=8

inherit cmake nvidia-products gpu-test

DESCRIPTION="Measures the bandwidth of copies between GPUs and their host"
HOMEPAGE="https://github.com/NVIDIA/nvbandwidth"
SRC_URI="https://github.com/NVIDIA/nvbandwidth/archive/refs/tags/v${PV}.tar.gz -> ${P}.tar.gz"

LICENSE="Apache-2.0 MIT"
SLOT="0"
KEYWORDS="~amd64 ~arm64"
IUSE="test"
RESTRICT="!test? ( test )"

RDEPEND="
	dev-util/nvidia-cuda-toolkit:=
	>=dev-util/nvidia-cuda-toolkit-12
	<dev-util/nvidia-cuda-toolkit-14
	dev-libs/boost:=
"
DEPEND="${RDEPEND}"

# Optional: it takes them from the driver, which a container gets from its host
REQUIRES_EXCLUDE+=" libcuda.so.1 libnvidia-ml.so.1"

NVIDIA_PROGRAMS="nvbandwidth"

src_prepare() {
	sed -i '/Boost_USE_STATIC_LIBS/d' CMakeLists.txt || die

	cmake_src_prepare
}

src_configure() {
	local mycmakeargs=(
		-DCMAKE_CUDA_COMPILER="${ESYSROOT}/opt/cuda/bin/nvcc"
		-DCMAKE_CUDA_ARCHITECTURES="${CUDAARCHS:-all-major}"
	)
	cmake_src_configure
}

src_test() {
	cd "${BUILD_DIR}" || die
	gpu-test_sandbox write

	gpu-test_command "copy to and from one GPU" 10m <<-'EOF'
		"${S}"_build/nvbandwidth --testcase host_to_device_memcpy_ce device_to_host_memcpy_sm | tee output
		[[ $(grep -c '^SUM .* [1-9]' output) == 2 ]]
	EOF

	gpu-test_finish
}

src_install() {
	dobin "${BUILD_DIR}"/nvbandwidth
	einstalldocs

	nvidia-products_check
}
