# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/dev-libs/nvshmem. Make changes there.

EAPI=8

PYTHON_COMPAT=( python3_{12..14} )
inherit cuda-gencode cuda-library python-any-r1 cmake nvidia-products gpu-test

DESCRIPTION="OpenSHMEM for GPUs, with a global address space that kernels can use"
HOMEPAGE="https://developer.nvidia.com/nvshmem"
SRC_URI="https://github.com/NVIDIA/nvshmem/archive/refs/tags/v${PV}-0.tar.gz -> ${P}.tar.gz"
S="${WORKDIR}/${P}-0"

LICENSE="NVIDIA-NVSHMEM BSD"
SLOT="0/$(ver_cut 1)"
KEYWORDS="~amd64 ~arm64"
IUSE="rdma test"
RESTRICT="bindist mirror !test? ( test )"

RDEPEND="
	dev-util/nvidia-cuda-toolkit:=
	>=dev-util/nvidia-cuda-toolkit-12
	<dev-util/nvidia-cuda-toolkit-14
	rdma? ( sys-cluster/rdma-core )
"
DEPEND="${RDEPEND}"
BDEPEND="${PYTHON_DEPS}"

# Optional: nvshmem-info takes it from the driver, which a container gets from its host
REQUIRES_EXCLUDE+=" libcuda.so.1"

NVIDIA_LIBRARIES="
	nvshmem_host
	nvshmem_device
"
NVIDIA_HEADERS="nvshmem.h"

CUDA_TOOLKIT="dev-util/nvidia-cuda-toolkit"
CUDA_LIBRARY_ENV=( NVSHMEM_HOME=. )

src_prepare() {
	cmake_src_prepare

	# cmake.eclass removes the line by which the device library's own build installs into the build folder.
	# shellcheck disable=SC2016
	sed -i 's|-DNVSHMEM_PREFIX=|-DCMAKE_INSTALL_PREFIX=${CMAKE_BINARY_DIR} &|' src/CMakeLists.txt || die
}

src_configure() {
	[[ -n ${CUDAARCHS} ]] && local mycmakeargs=( -DCMAKE_CUDA_ARCHITECTURES="${CUDAARCHS}" )

	mycmakeargs+=(
		-DCUDA_HOME="${ESYSROOT}/opt/cuda"
		-DNVSHMEM_DEVICELIB_CUDA_HOME="${ESYSROOT}/opt/cuda"
		-DCMAKE_CUDA_HOST_COMPILER="$(cuda-gencode_host_compiler)"
		-DNVSHMEM_IBRC_SUPPORT="$(usex rdma)"
		-DNVSHMEM_MPI_SUPPORT=OFF
		-DNVSHMEM_USE_GDRCOPY=OFF
		-DNVSHMEM_USE_MLX5DV=OFF
		-DNVSHMEM_BUILD_EXAMPLES=OFF
		-DNVSHMEM_BUILD_HYDRA_LAUNCHER=OFF
		-DNVSHMEM_BUILD_PYTHON_LIB=OFF
		-DNVSHMEM_BUILD_TESTS=OFF
	)
	cmake_src_configure
}

src_compile() {
	cmake_src_compile

	use test || return 0

	gpu-test_compile "put a number from a kernel" <<-'EOF'
		cmake --install "${S}_build" --prefix "${PWD}" > /dev/null
		# The kernel links only for the architectures that the library has.
		for sm in $(cuobjdump --list-elf lib/libnvshmem_device.a | grep -oP 'sm_\K\w+' | sort -u); do
		  targets+=( -gencode "arch=compute_${sm},code=sm_${sm}" )
		done
		nvcc -rdc=true "${targets[@]}" "${FILESDIR}"/put.cu -Iinclude -Llib -lnvshmem_host -lnvshmem_device -o put
	EOF
}

src_test() {
	cd "${BUILD_DIR}" || die
	gpu-test_sandbox write

	gpu-test_command "put a number from a kernel" 10m <<-'EOF'
		LD_LIBRARY_PATH=lib ./put
	EOF

	gpu-test_finish
}

src_install() {
	cmake --install "${BUILD_DIR}" --prefix "${T}"/stage || die
	cuda-library_install "$(cuda-library_default_major)" "${T}"/stage
	dodoc README.md changelog

	nvidia-products_check
}
