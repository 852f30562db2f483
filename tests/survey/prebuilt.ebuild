# A substitute for a library that the overlay builds from source. It installs NVIDIA's own build in the same places.

EAPI=8

inherit cuda-library nvidia-prebuilt

DESCRIPTION="NVIDIA's build of this library for CUDA 13"
SRC_URI="https://example.org/${PN}-linux-x86_64-${PV}_cuda13-archive.tar.xz"
SLOT="0/$(ver_cut 1)"
KEYWORDS="amd64"
RESTRICT="strip"

CUDA_TOOLKIT="dev-util/nvidia-cuda-toolkit"

src_install() {
	cuda-library_install 13 "${S}"
}
