# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/sci-ml/megengine. Make changes there.

EAPI=8

PYTHON_COMPAT=( python3_{12..14} )
inherit python-any-r1 git-r3 cmake nvidia-products

DESCRIPTION="Deep learning framework, as C++ libraries for inference and training"
HOMEPAGE="https://github.com/MegEngine/MegEngine"
EGIT_REPO_URI="https://github.com/MegEngine/MegEngine.git"
EGIT_COMMIT="40027cdc8912371f8a07696fc7fe68891b79f7b2" # v1.13.4
EGIT_SUBMODULES=(
	"*"
	"-third_party/Halide"
	"-third_party/llvm-project"
)

LICENSE="Apache-2.0"
SLOT="0"
IUSE="cuda debug tensorrt training"
REQUIRED_USE="tensorrt? ( cuda )"

RDEPEND="
	cuda? (
		dev-util/nvidia-cuda-toolkit:=
		|| ( =dev-util/nvidia-cuda-toolkit-12* =dev-util/nvidia-cuda-toolkit-11* )
	)
	cuda? ( =dev-libs/cudnn-8*:= )
	tensorrt? ( sci-ml/tensorrt:= )
"
DEPEND="${RDEPEND}"
BDEPEND="${PYTHON_DEPS}"

NVIDIA_LIBRARIES="megengine"

src_prepare() {
	# cmake.eclass always passes a toolchain file, which upstream takes for cross-compiling.
	sed -i 's/^if(CMAKE_TOOLCHAIN_FILE)/if(CMAKE_CROSSCOMPILING)/' CMakeLists.txt || die
	# Only gold and lld know this option.
	sed -i 's/-Wl,--icf=safe//' CMakeLists.txt || die
	# Only the C interface of the bundled OpenBLAS is used, and it is older than CMake 4 accepts.
	sed -i 's/CMAKE_ARGS/& -DNOFORTRAN=1 -DBUILD_WITHOUT_LAPACK=ON -DCMAKE_POLICY_VERSION_MINIMUM=3.5/' \
		cmake/OpenBLAS.cmake || die

	cmake_src_prepare
}

src_configure() {
	CMAKE_BUILD_TYPE="$(usex debug Debug Release)"
	local mycmakeargs=(
		-DMGE_INFERENCE_ONLY="$(usex !training)"
		-DMGE_WITH_CUDA="$(usex cuda)"
		-DMGE_WITH_TRT="$(usex tensorrt)"
		-DMGE_CUDA_USE_STATIC=OFF
		-DMGE_BUILD_IMPERATIVE_RT=OFF
		-DCUDNN_ROOT_DIR="${ESYSROOT}/opt/cuda"
		-DTRT_ROOT_DIR="${ESYSROOT}/opt/cuda"
		-DMGE_BLAS=OpenBLAS
		-DCXX_SUPPORT_GOLD=OFF
		-DCMAKE_POLICY_VERSION_MINIMUM=3.5
	)
	cmake_src_configure
}

src_install() {
	cmake_src_install

	nvidia-products_check
}
