EAPI=8

DESCRIPTION="Has the layout of ::gentoo's cuDNN, which also owns the toolkit's two links"
S=${WORKDIR}
SLOT="0/9.25.1"
KEYWORDS="amd64"
RDEPEND="=dev-util/nvidia-cuda-toolkit-13*"

src_install() {
	local target=/opt/cuda/targets/x86_64-linux
	insinto "${target}/include"
	newins - cudnn.h <<< "# gentoo"
	insinto "${target}/lib"
	newins - libcudnn.so <<< "# gentoo"
	dosym -r "${target}/include" /opt/cuda/include
	dosym -r "${target}/lib" /opt/cuda/lib64
}
