EAPI=8

inherit cuda

DESCRIPTION="Compiles a kernel with the compiler that cuda.eclass chooses"
S=${WORKDIR}
SLOT="0"
KEYWORDS="amd64"
DEPEND="dev-util/nvidia-cuda-toolkit:=[profiler]"

src_prepare() {
	default
	cuda_src_prepare
}

src_install() {
	echo '__global__ void kernel() {} int main() {}' > main.cu || die
	eval "nvcc ${NVCCFLAGS} main.cu -o ${PN}" || die
	dobin "${PN}"
}
