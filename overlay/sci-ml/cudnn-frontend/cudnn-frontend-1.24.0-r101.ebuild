# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/sci-ml/cudnn-frontend. Make changes there.

EAPI=8

PYTHON_COMPAT=( python3_{12..14} )
inherit python-single-r1 cmake nvidia-products gpu-test

DESCRIPTION="Header-only C++ interface to cuDNN's graph API"
HOMEPAGE="https://github.com/NVIDIA/cudnn-frontend"
SRC_URI="
	https://github.com/NVIDIA/cudnn-frontend/archive/refs/tags/v${PV}.tar.gz -> ${P}.tar.gz
	python? (
		https://github.com/dmlc/dlpack/archive/refs/tags/v1.1.tar.gz -> dlpack-1.1.tar.gz
	)
"

LICENSE="MIT python? ( Apache-2.0 )"
SLOT="0/$(ver_cut 1-2)"
KEYWORDS="~amd64 ~arm64"
IUSE="python samples test"
REQUIRED_USE="python? ( ${PYTHON_REQUIRED_USE} )"
RESTRICT="!test? ( test )"

RDEPEND="
	dev-util/nvidia-cuda-toolkit:=
	>=dev-util/nvidia-cuda-toolkit-12
	<dev-util/nvidia-cuda-toolkit-14
	dev-cpp/nlohmann_json
	>=dev-libs/cudnn-9:=
	python? ( ${PYTHON_DEPS} )
	samples? ( >=dev-cpp/catch-3:= >=dev-libs/cudnn-9.14 )
"
DEPEND="
	${RDEPEND}
	python? ( $(python_gen_cond_dep "dev-python/pybind11[\${PYTHON_USEDEP}]") )
	test? ( >=dev-cpp/catch-3 >=dev-libs/cudnn-9.14 )
"

# Optional: the samples take this library from the driver, which a container gets from its host
REQUIRES_EXCLUDE+=" libcuda.so.1"

NVIDIA_HEADERS="cudnn_frontend.h"
NVIDIA_PROGRAMS="samples? ( samples legacy_samples )"

pkg_setup() {
	use python && python-single-r1_pkg_setup
}

src_prepare() {
	cmake_src_prepare

	rm -r include/cudnn_frontend/thirdparty || die
	sed -i 's|"cudnn_frontend/thirdparty/nlohmann/json.hpp"|<nlohmann/json.hpp>|' \
		include/cudnn_frontend_utils.h || die

	sed -i -E 's/-Werror( |$)//' {.,test/cpp,samples/*/}/CMakeLists.txt || die

	# Let each consumer find its own toolkit, so that one in a slot does not get /opt/cuda's headers.
	# shellcheck disable=SC2016
	sed -i 's|^    ${CUDAToolkit_INCLUDE_DIRS}|"$<BUILD_INTERFACE:${CUDAToolkit_INCLUDE_DIRS}>"|' CMakeLists.txt || die
	cat >> cudnn_frontend-config.cmake.in <<-'EOF' || die
		include(CMakeFindDependencyMacro)
		find_dependency(CUDAToolkit)
		set_property(TARGET cudnn_frontend APPEND PROPERTY INTERFACE_LINK_LIBRARIES CUDA::toolkit)
	EOF

	if use python; then
		# DLPack's own build is not used, because that build would install DLPack.
		local dlpack="add_library(dlpack INTERFACE)\ninclude_directories(${WORKDIR}/dlpack-1.1/include)"
		sed -i "s|FetchContent_MakeAvailable(dlpack)|${dlpack}|" python/CMakeLists.txt || die
	fi
}

src_configure() {
	local mycmakeargs=(
		-DCUDNN_FRONTEND_BUILD_PYTHON_BINDINGS="$(usex python)"
		-DCUDNN_FRONTEND_BUILD_SAMPLES="$(usex samples)"
		-DCUDNN_FRONTEND_BUILD_TESTS="$(usex test)"
		-DCUDNN_FRONTEND_SKIP_JSON_LIB=OFF
		-DCMAKE_DISABLE_PRECOMPILE_HEADERS=OFF
		-DCUDAToolkit_ROOT="${ESYSROOT}/opt/cuda"
		-DCUDNN_PATH="${CUDNN_PATH:-${ESYSROOT}/opt/cuda}"
	)
	if use python; then
		mycmakeargs+=(
			-DCUDNN_FRONTEND_FETCH_PYBINDS_IN_CMAKE=OFF
			-DPython_EXECUTABLE="${PYTHON}"
		)
	fi
	cmake_src_configure
}

src_test() {
	# Each sample has a process of its own, and CUDA starts sooner with one queue to the GPU than with eight.
	local -x CUDA_DEVICE_MAX_CONNECTIONS=1

	cd "${BUILD_DIR}" || die
	gpu-test_sandbox write

	if gpu-test_sm 52 86; then
		gpu-test_skip "reported failing on these GPUs by the Gentoo maintainers" \
			"Graph key" \
			"Graph key dynamic shape"
	fi
	if gpu-test_sm 86; then
		gpu-test_skip "reported failing on this GPU by the Gentoo maintainers" \
			"sdpa backward graph serialization"
	fi
	gpu-test_catch2 bin/tests 10m

	if use samples; then
		gpu-test_skip "too slow for every night; each was stopped after 70 s on an H200" \
			"Convolution fprop large" \
			"Benchmark conv graph API runtimes"
		gpu-test_catch2 bin/samples 5m 8
	fi

	if use samples; then
		gpu-test_catch2 bin/legacy_samples 5m 16
	fi

	if use python; then
		gpu-test_command "make a handle from Python" 10m <<-'EOF'
			PYTHONPATH=${S}_build "${EPYTHON}" -B -c 'import cudnn; cudnn.destroy_handle(cudnn.create_handle())'
		EOF
	fi

	gpu-test_finish
}

src_install() {
	cmake_src_install

	if use test; then
		rm -r "${ED}"/usr/bin/tests || die
	fi

	nvidia-products_check

	use python && python_domodule "${BUILD_DIR}"/cudnn

	if use samples; then
		# Upstream's names do not say whose samples these are.
		local name
		for name in samples legacy_samples; do
			mv "${ED}"/usr/bin/{"${name}","${PN}-${name/_/-}"} || die
		done
	fi
}
