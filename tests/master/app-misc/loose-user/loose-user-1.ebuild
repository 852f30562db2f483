EAPI=8

DESCRIPTION="Links the CUDA runtime, and relies on preserve-libs"
S=${WORKDIR}
SLOT="0"
KEYWORDS="amd64"
RDEPEND="dev-util/nvidia-cuda-toolkit"
DEPEND="${RDEPEND}"

src_install() {
	echo 'int cudaGetLastError(void); int main(void) { cudaGetLastError(); }' |
		gcc -xc - -L/opt/cuda/lib64 -lcudart -o "${PN}" || die
	dobin "${PN}"
}
