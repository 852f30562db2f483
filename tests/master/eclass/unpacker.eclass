# A substitute for ::gentoo's unpacker.eclass, with only the parts that the overlay and the examples use.

unpacker() {
	local file
	for file; do
		case ${file,,} in
			*.tar.*) tar -xf "${DISTDIR}/${file}" ;;
			*.zst) zstd -dc <"${DISTDIR}/${file}" >"${file%.*}" ;;
			*) unpack "${file}" ;;
		esac || die
	done
}

unpack_zip() {
	unzip -qo "${DISTDIR}/$1" || die
}

unpacker_src_unpack() {
	local file
	for file in ${A}; do
		unpacker "${file}"
	done
}

EXPORT_FUNCTIONS src_unpack
