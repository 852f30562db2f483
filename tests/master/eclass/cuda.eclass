# The little of ::gentoo's cuda.eclass that the overlay uses.

cuda_gccdir() {
	local version found
	for version in $(cuda-config -s); do
		has_version "=sys-devel/gcc-${version}*" && found=${EPREFIX}/usr/${CHOST}/gcc-bin/${version}
	done
	echo "${found:?no supported gcc is installed}"
}

cuda_src_prepare() {
	NVCCFLAGS="--compiler-bindir $(cuda_gccdir)"
}

EXPORT_FUNCTIONS src_prepare
