# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/sci-ml/megengine. Make changes there.

EAPI=8

PYTHON_COMPAT=( python3_{12..14} )
inherit cuda-gencode python-any-r1 git-r3 cmake nvidia-products gpu-test

DESCRIPTION="Deep learning framework, as C++ libraries for inference and training"
HOMEPAGE="https://github.com/MegEngine/MegEngine"
EGIT_REPO_URI="https://github.com/MegEngine/MegEngine.git"
EGIT_COMMIT="40027cdc8912371f8a07696fc7fe68891b79f7b2" # v1.13.4
EGIT_MIN_CLONE_TYPE=single+tags # the tag may be on any branch
EGIT_SUBMODULES=(
	"third_party/cpuinfo"
	"third_party/flatbuffers"
	"third_party/midout"
	"third_party/mkl-dnn"
)

LICENSE="Apache-2.0"
SLOT="0"
KEYWORDS="~amd64"
IUSE="cuda debug tensorrt test training"
REQUIRED_USE="tensorrt? ( cuda )"
RESTRICT="!test? ( test )"

RDEPEND="
	cuda? (
		dev-util/nvidia-cuda-toolkit:=
		>=dev-util/nvidia-cuda-toolkit-11
		<dev-util/nvidia-cuda-toolkit-13
	)
	sci-libs/openblas
	cuda? ( =dev-libs/cudnn-8*:= )
	tensorrt? ( sci-ml/tensorrt:= )
"
DEPEND="${RDEPEND}"
BDEPEND="
	${PYTHON_DEPS}
	virtual/pkgconfig
"

NVIDIA_LIBRARIES="megengine"

src_unpack() {
	use cuda && EGIT_SUBMODULES+=( third_party/{cudnn-frontend,cutlass} )

	git-r3_src_unpack
}

src_prepare() {
	# cmake.eclass always passes a toolchain file, which upstream takes for cross-compiling.
	sed -i 's/if(CMAKE_TOOLCHAIN_FILE)/if(CMAKE_CROSSCOMPILING)/' CMakeLists.txt || die
	# These options are for clang, gold and lld.
	sed -i 's/-Wl,--icf=safe//; s/ -flto=full//' CMakeLists.txt || die
	# The optimisation level and debug information are for CXXFLAGS to choose.
	sed -i 's/"-g -O3 -DNDEBUG"/-DNDEBUG/; s/"-O0 -g"/""/' CMakeLists.txt || die
	sed -i '/^ *-Werror/d' third_party/flatbuffers/CMakeLists.txt || die
	sed -i '/#include <atomic>/i #include <array>' src/jit/impl/utils.cpp || die
	# CUDA 12.9 has only NVTX 3, which needs no library.
	sed -i '/MGE_CUDA_LIBS nvToolsExt/d' CMakeLists.txt || die
	# Only Lite needs gflags.
	sed -i '/gflags.cmake/d' CMakeLists.txt || die

	# Upstream's own switch takes every library from the system, and does not configure.
	printf '%s\n' \
		'find_package(PkgConfig REQUIRED)' \
		'pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET GLOBAL openblas)' \
		'add_library(libopenblas ALIAS PkgConfig::OPENBLAS)' > cmake/OpenBLAS.cmake || die

	# FlatBuffers and oneDNN are linked in. Installed, they would collide with their own packages.
	sed -i -E 's,(_BINARY_DIR./flatbuffers|/intel-mkl-dnn)\),\1 EXCLUDE_FROM_ALL),' \
		cmake/{flatbuffers,MKL_DNN}.cmake || die
	sed -i 's/PUBLIC flatbuffers/PRIVATE $<BUILD_INTERFACE:flatbuffers>/' src/CMakeLists.txt || die
	sed -i -E '/find_package.(Flatbuffers|dnnl)/d' cmake/MegEngineConfig.cmake.in || die
	# This twin of the library is for the Python module, and is not installed.
	sed -i "s/^add_library(\${MGE_SHARED_LIB} SHARED/& EXCLUDE_FROM_ALL/" src/CMakeLists.txt || die

	cmake_src_prepare
}

src_configure() {
	CMAKE_BUILD_TYPE="$(usex debug Debug Release)"
	local mycmakeargs=(
		-DMGE_INFERENCE_ONLY="$(usex !training)"
		-DMGE_WITH_CUDA="$(usex cuda)"
		-DMGE_WITH_TRT="$(usex tensorrt)"
		-DMGE_CUDA_GENCODE="$(cuda-gencode_flags)"
		-DMGE_CUDA_USE_STATIC=OFF
		-DMGE_BUILD_IMPERATIVE_RT=OFF
		-DMGE_WITH_DISTRIBUTED=OFF
		-DMGE_WITH_LITE=OFF
		-DCCACHE_BIN=OFF
		-DNVTX3_INCLUDE="${ESYSROOT}/opt/cuda/include/nvtx3"
		-DCUDNN_ROOT_DIR="${ESYSROOT}/opt/cuda"
		-DTRT_ROOT_DIR="${ESYSROOT}/opt/cuda"
		-DMGE_BLAS=OpenBLAS
		-DCXX_SUPPORT_GOLD=OFF
		-DCMAKE_POLICY_VERSION_MINIMUM=3.5
	)
	cmake_src_configure
}

src_compile() {
	cmake_src_compile

	use test || return 0

	gpu-test_compile "run a graph on the CPU" <<-'EOF'
		cmake --install "${S}_build" --prefix "${PWD}"
		g++ "${FILESDIR}"/graph.cpp -Iinclude -Llib64 -lmegengine -o graph
	EOF
}

src_test() {
	cd "${BUILD_DIR}" || die

	gpu-test_command "run a graph on the CPU" 10m <<-'EOF'
		LD_LIBRARY_PATH=lib64 ./graph cpu0
	EOF

	gpu-test_finish
}

src_install() {
	cmake_src_install

	nvidia-products_check
}
