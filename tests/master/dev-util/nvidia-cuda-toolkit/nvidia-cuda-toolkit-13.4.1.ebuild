EAPI=8

DESCRIPTION="Has the layout of ::gentoo's toolkit, and a higher version than the overlay's default"
S=${WORKDIR}
SLOT="0/${PV}"
KEYWORDS="amd64"
IUSE="profiler"

src_install() {
	local target=/opt/cuda/targets/x86_64-linux file
	for file in ${target}/include/cuda.h ${target}/lib/{libcudart_static.a,stubs/libcuda.so} \
		/opt/cuda/{bin/{nvcc,cuda-config},pkgconfig/cudart.pc,extras/CUPTI/{include/cupti.h,lib64/libcupti.so}} \
		/etc/sandbox.d/80${PN}; do
		insinto "${file%/*}"
		newins - "${file##*/}" <<< "# gentoo"
	done
	dosym -r "${target}/include" /opt/cuda/include
	dosym -r "${target}/lib" /opt/cuda/lib64
	newenvd - 99cuda869598 <<< "LDPATH=/opt/cuda/lib64"
}
