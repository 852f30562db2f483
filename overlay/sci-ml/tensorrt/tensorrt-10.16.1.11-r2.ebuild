# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/sci-ml/tensorrt. Make changes there.

EAPI=8

inherit optfeature cuda-library-bin gpu-test

BASE_URI="https://developer.nvidia.com/downloads/compute/machine-learning"

DESCRIPTION="NVIDIA's optimiser and runtime for deep learning inference"
HOMEPAGE="https://developer.nvidia.com/tensorrt"
SRC_URI="
	amd64? (
		cuda12? (
			${BASE_URI}/tensorrt/$(ver_cut 1-3)/tars/TensorRT-${PV}.Linux.x86_64-gnu.cuda-12.9.tar.gz
		)
		cuda13? (
			${BASE_URI}/tensorrt/$(ver_cut 1-3)/tars/TensorRT-${PV}.Linux.x86_64-gnu.cuda-13.2.tar.gz
		)
	)
	arm64? (
		cuda13? (
			${BASE_URI}/tensorrt/$(ver_cut 1-3)/tars/TensorRT-${PV}.Linux.aarch64-gnu.cuda-13.2.tar.gz
		)
	)
"

LICENSE="NVIDIA-TensorRT"
SLOT="0/$(ver_cut 1)"
KEYWORDS="-* ~amd64 ~arm64"
IUSE="+cuda12 +cuda13 static-libs test windows-engines"
REQUIRED_USE="
	amd64? ( || ( cuda12 cuda13 ) )
	arm64? ( cuda13 )
"
RESTRICT="bindist mirror strip !test? ( test )"

RDEPEND="
	dev-util/nvidia-cuda-toolkit:=
	amd64? (
		>=dev-util/nvidia-cuda-toolkit-12
		<dev-util/nvidia-cuda-toolkit-14
		!cuda12? ( >=dev-util/nvidia-cuda-toolkit-13 )
		!cuda13? ( <dev-util/nvidia-cuda-toolkit-13 )
	)
	arm64? ( =dev-util/nvidia-cuda-toolkit-13* )
"
DEPEND="${RDEPEND}"
BDEPEND="dev-util/patchelf"

CUDA_TOOLKIT="dev-util/nvidia-cuda-toolkit"
CUDA_LIBRARY_BUILDS=(
	12 "TensorRT-${PV}.Linux.x86_64-gnu.cuda-12.9.tar.gz"
	13 "TensorRT-${PV}.Linux.x86_64-gnu.cuda-13.2.tar.gz"
	13 "TensorRT-${PV}.Linux.aarch64-gnu.cuda-13.2.tar.gz"
)
CUDA_LIBRARY_ENV=(
	TRT_ROOT_DIR=.
	TENSORRT_ROOT=.
)
CUDA_LIBRARY_KEEP=( cmake )
CUDA_LIBRARY_RUNPATH="\$ORIGIN"

QA_PREBUILT="*"
NVIDIA_DOWNLOAD_MIB="
	cuda12? ( 8152 )
	cuda13? ( 7218 )
"
NVIDIA_GPUS="75-"
NVIDIA_DOCS=( doc/Acknowledgements.txt )

NVIDIA_LIBRARIES="
	nvinfer
	nvinfer_builder_resource_ptx
	nvinfer_dispatch
	nvinfer_lean
	nvinfer_plugin
	nvinfer_vc_plugin
	nvonnxparser
"
NVIDIA_HEADERS="
	NvInfer.h
	NvOnnxParser.h
"
NVIDIA_PROGRAMS="trtexec"

src_prepare() {
	default

	if ! use windows-engines; then
		rm -f ./*/lib/libnvinfer_builder_resource_win* || die
	fi
}

src_compile() {
	cuda-library-bin_src_compile

	use test || return 0
	local GPU_TEST_TREE
	GPU_TEST_TREE="${S}/$(cuda-library_default_major)"

	gpu-test_compile "TensorRT builds and runs an engine" <<-'EOF'
		nvcc -std=c++17 "${FILESDIR}"/engine.cpp -lnvinfer -o engine
	EOF
}

src_test() {
	local GPU_TEST_TREE
	GPU_TEST_TREE="${S}/$(cuda-library_default_major)"
	gpu-test_sandbox write

	gpu-test_command "run trtexec" 10m <<-'EOF'
		trtexec --help
	EOF

	gpu-test_command "TensorRT builds and runs an engine" 10m <<-'EOF'
		./engine
	EOF

	gpu-test_finish
}

pkg_postinst() {
	# These plugins open libcudnn.so.8 when they are used. No other part of TensorRT needs cuDNN.
	optfeature "the plugins for instance and group normalisation" "=dev-libs/cudnn-8*"
}
