EAPI=8

DESCRIPTION="Uses CUDA with a flag that is off by default, as ggml does"
S="${WORKDIR}"
SLOT="0"
KEYWORDS="~amd64"
IUSE="cuda"

DEPEND="cuda? ( >=dev-util/nvidia-cuda-toolkit-13:= )"

src_test() {
	/opt/cuda/bin/nvcc --version | grep "release 13.0" || die
}
