# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/dev-util/nccl-tests. Make changes there.

EAPI=8

inherit cuda-gencode nvidia-products gpu-test

DESCRIPTION="Checks and benchmarks of NCCL's collective operations"
HOMEPAGE="https://github.com/NVIDIA/nccl-tests"
SRC_URI="https://github.com/NVIDIA/nccl-tests/archive/refs/tags/v${PV}.tar.gz -> ${P}.tar.gz"

LICENSE="BSD"
SLOT="0"
KEYWORDS="~amd64 ~arm64"
IUSE="test"
RESTRICT="!test? ( test )"

RDEPEND="
	dev-util/nvidia-cuda-toolkit:=
	>=dev-util/nvidia-cuda-toolkit-12
	<dev-util/nvidia-cuda-toolkit-14
	dev-libs/nccl:=
"
DEPEND="${RDEPEND}"

NVIDIA_PROGRAMS="
	all_reduce_perf
	sendrecv_perf
"

src_compile() {
	MY_MAKE_ARGS=(
		CUDA_HOME="${ESYSROOT}/opt/cuda"
		NCCL_HOME="${ESYSROOT}/opt/cuda"
		CXX="$(cuda-gencode_host_compiler)"
		VERBOSE=1
	)
	[[ -n ${CUDAARCHS} ]] && MY_MAKE_ARGS+=( NVCC_GENCODE="$(cuda-gencode_flags)" )
	emake "${MY_MAKE_ARGS[@]}"
}

src_test() {
	gpu-test_sandbox write

	gpu-test_command "each collective on one GPU" 10m <<-'EOF'
		for program in "${S}"/build/*_perf; do
		  "${program}" --minbytes 1K --maxbytes 1M --stepfactor 32 --ngpus 1 | tee output
		  grep 'Out of bounds values : 0 OK' output
		done
	EOF

	gpu-test_finish
}

src_install() {
	dobin build/*_perf
	einstalldocs

	nvidia-products_check
}
