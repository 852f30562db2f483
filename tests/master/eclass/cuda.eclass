# A substitute for ::gentoo's cuda.eclass, with only the parts that the overlay uses.

cuda_gccdir() {
	local version found
	for version in $(cuda-config -s); do
		# As in the real eclass, the pattern matches no CHOST of arm64.
		has_version "=sys-devel/gcc-${version}*" && found=$(echo "${EPREFIX}"/usr/*pc-linux-gnu/gcc-bin/"${version}")
	done
	echo "${found:?no supported gcc is installed}"
}

cuda_add_sandbox() {
	local node add=addpredict
	[[ $1 != -w ]] || add=addwrite
	for node in /dev/nvidia*; do
		"${add}" "${node}"
	done
}

cuda_src_prepare() {
	NVCCFLAGS="--compiler-bindir $(cuda_gccdir)"
}

EXPORT_FUNCTIONS src_prepare
