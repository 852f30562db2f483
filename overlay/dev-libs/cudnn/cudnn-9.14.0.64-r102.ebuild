# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/dev-libs/cudnn. Make changes there.

EAPI=8

inherit cuda-library-bin gpu-test

BASE_URI="https://developer.download.nvidia.com/compute/cudnn/redist"

DESCRIPTION="GPU-accelerated primitives for deep neural networks"
HOMEPAGE="https://developer.nvidia.com/cudnn"
SRC_URI="
	amd64? (
		cuda12? (
			${BASE_URI}/cudnn/linux-x86_64/cudnn-linux-x86_64-${PV}_cuda12-archive.tar.xz
		)
		cuda13? (
			${BASE_URI}/cudnn/linux-x86_64/cudnn-linux-x86_64-${PV}_cuda13-archive.tar.xz
		)
	)
	arm64? (
		cuda12? (
			${BASE_URI}/cudnn/linux-sbsa/cudnn-linux-sbsa-${PV}_cuda12-archive.tar.xz
		)
		cuda13? (
			${BASE_URI}/cudnn/linux-sbsa/cudnn-linux-sbsa-${PV}_cuda13-archive.tar.xz
		)
	)
"

LICENSE="NVIDIA-cuDNN"
SLOT="0/$(ver_cut 1-3)"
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
	virtual/zlib
"
DEPEND="${RDEPEND}"

CUDA_TOOLKIT="dev-util/nvidia-cuda-toolkit"
CUDA_LIBRARY_BUILDS=(
	12 "cudnn-linux-x86_64-${PV}_cuda12-archive.tar.xz"
	13 "cudnn-linux-x86_64-${PV}_cuda13-archive.tar.xz"
	12 "cudnn-linux-sbsa-${PV}_cuda12-archive.tar.xz"
	13 "cudnn-linux-sbsa-${PV}_cuda13-archive.tar.xz"
)
CUDA_LIBRARY_ENV=(
	CUDNN_LIB=.
	CUDNN_PATH=.
	CUDNN_ROOT_DIR=.
)

QA_PREBUILT="*"
NVIDIA_DOWNLOAD_MIB="
	cuda12? ( 840 )
	cuda13? ( 739 )
"
NVIDIA_GPUS="75-"

NVIDIA_LIBRARIES="
	cudnn
	cudnn_adv
	cudnn_cnn
	cudnn_graph
	cudnn_ops
"
NVIDIA_HEADERS="
	cudnn.h
	cudnn_version.h
"

src_compile() {
	cuda-library-bin_src_compile

	use test || return 0
	local GPU_TEST_TREE
	GPU_TEST_TREE="${S}/$(cuda-library_default_major)"

	gpu-test_compile "cudnn_ops takes a softmax" <<-'EOF'
		nvcc "${FILESDIR}"/softmax.cpp -lcudnn -o softmax
	EOF
	gpu-test_compile "cudnn_cnn convolves an image" <<-'EOF'
		nvcc "${FILESDIR}"/convolve.cpp -lcudnn -o convolve
	EOF
	gpu-test_compile "cudnn_adv runs a recurrent network" <<-'EOF'
		nvcc "${FILESDIR}"/recurrent.cpp -lcudnn -o recurrent
	EOF
	gpu-test_compile "a precompiled engine of cuDNN runs a graph" <<-'EOF'
		nvcc -std=c++17 "${FILESDIR}"/engines.cpp -lcudnn -o engines
	EOF
	gpu-test_compile "a run-time engine of cuDNN runs a graph" <<-'EOF'
		nvcc -std=c++17 "${FILESDIR}"/engines.cpp -lcudnn -o engines
	EOF
}

src_test() {
	local GPU_TEST_TREE
	GPU_TEST_TREE="${S}/$(cuda-library_default_major)"
	gpu-test_sandbox write

	gpu-test_command "cudnn_ops takes a softmax" 10m <<-'EOF'
		./softmax
	EOF

	gpu-test_command "cudnn_cnn convolves an image" 10m <<-'EOF'
		./convolve
	EOF

	gpu-test_command "cudnn_adv runs a recurrent network" 10m <<-'EOF'
		./recurrent
	EOF

	gpu-test_command "a precompiled engine of cuDNN runs a graph" 10m <<-'EOF'
		./engines precompiled
	EOF

	if gpu-test_sm -79; then
		gpu-test_skip "not every release fuses operations on GPUs before Ampere"
	fi
	gpu-test_command "a run-time engine of cuDNN runs a graph" 10m <<-'EOF'
		./engines run-time
	EOF

	gpu-test_finish
}
