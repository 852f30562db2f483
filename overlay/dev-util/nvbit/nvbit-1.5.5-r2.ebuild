# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/dev-util/nvbit. Make changes there.

EAPI=8

inherit nvidia-prebuilt gpu-test

DESCRIPTION="Dynamic binary instrumentation for NVIDIA GPUs"
HOMEPAGE="https://github.com/NVlabs/NVBit"
SRC_URI="
	amd64? (
		https://github.com/NVlabs/NVBit/releases/download/${PV}/nvbit-Linux-x86_64-${PV}.tar.bz2
	)
"

LICENSE="NVIDIA-NVBit"
SLOT="0"
KEYWORDS="-* ~amd64"
IUSE="examples test"
RESTRICT="bindist mirror strip !test? ( test )"

RDEPEND="
	dev-util/nvidia-cuda-toolkit:=
	>=dev-util/nvidia-cuda-toolkit-11
	<dev-util/nvidia-cuda-toolkit-13
"
DEPEND="${RDEPEND}"

QA_PREBUILT="*"
NVIDIA_DOWNLOAD_MIB="1"
NVIDIA_MAX_DRIVER="510"
NVIDIA_GPUS="35-86"
NVIDIA_DOCS=(
	EULA.txt
	README.md
)

NVIDIA_LIBRARIES="nvbit"
NVIDIA_HEADERS="
	nvbit.h
	nvbit_tool.h
"

src_prepare() {
	default

	# CUDA 12 cannot compile for sm_35, and refuses a register limit on instrumentation code.
	sed -i 's/^ARCH?=35/ARCH?=52/; s/sm_35/sm_52/; s/ -maxrregcount=24//' {tools,test-apps}/*/Makefile || die
	# nvcc cannot read gcc 14's headers as C++11.
	sed -i 's/-std=c++11/-std=c++17/' tools/*/Makefile || die
}

src_compile() {
	default

	use test || return 0
	local GPU_TEST_TREE="${S}"

	gpu-test_compile "count a kernel's instructions" <<-'EOF'
		cp -r "${S}"/. .
		# These Makefiles take only one architecture, and the build does not know the GPU.
		sed -i 's/-arch=sm_[^ ]*/-arch=all-major/' tools/instr_count/Makefile test-apps/vectoradd/Makefile
		make -C tools/instr_count
		make -C test-apps/vectoradd
	EOF
}

src_test() {
	local GPU_TEST_TREE="${S}"
	gpu-test_sandbox write

	gpu-test_command "count a kernel's instructions" 10m <<-'EOF'
		LD_PRELOAD=tools/instr_count/instr_count.so test-apps/vectoradd/vectoradd | grep 'kernel instructions'
	EOF

	gpu-test_finish
}

src_install() {
	nvidia-prebuilt_copy core /opt/nvbit/core
	if use examples; then
		nvidia-prebuilt_copy tools /opt/nvbit/tools
	fi
	if use examples; then
		nvidia-prebuilt_copy test-apps /opt/nvbit/test-apps
	fi
	nvidia-prebuilt_docs .
	nvidia-products_check
}
