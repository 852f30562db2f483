# The little of ::gentoo's unpacker.eclass that the examples use.

unpacker_src_unpack() {
	local file
	for file in ${A}; do
		tar -xf "${DISTDIR}/${file}" || die
	done
}

EXPORT_FUNCTIONS src_unpack
