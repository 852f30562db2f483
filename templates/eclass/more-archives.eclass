# Distributed under the terms of the GNU General Public License v2

# @ECLASS: more-archives.eclass
# @MAINTAINER:
# maintainer-needed@gentoo.org
# @SUPPORTED_EAPIS: 8
# @BLURB: Unpack the kinds of archive that the helper unpack skips
# @DESCRIPTION:
# The default src_unpack skips crates, wheels and zstd files without an error.
# unpacker.eclass alone also skips crates and wheels, and it opens installers such
# as .run files, which this eclass does not touch. The ebuild must have
# app-arch/unzip in BDEPEND for a wheel, and app-arch/zstd for a zstd file.

case ${EAPI} in
	8) ;;
	*) die "${ECLASS}: EAPI ${EAPI:-0} not supported" ;;
esac

if [[ -z ${_MORE_ARCHIVES_ECLASS} ]]; then
_MORE_ARCHIVES_ECLASS=1

inherit unpacker

# @FUNCTION: more-archives_src_unpack
# @DESCRIPTION:
# Unpacks each distfile into the current folder.
more-archives_src_unpack() {
	local file
	for file in ${A}; do
		case ${file,,} in
			*.crate) tar -xzof "${DISTDIR}/${file}" || die "Cannot unpack ${file}" ;;
			*.whl) unpack_zip "${file}" ;;
			*.zst) unpacker "${file}" ;;
			*) unpack "${file}" ;;
		esac
	done
	# The files get the usual permissions whatever the archive says, as they do with unpack.
	find . -mindepth 1 -maxdepth 1 ! -type l -exec chmod -R a+rX,u+w,go-w {} + || die
}

fi

EXPORT_FUNCTIONS src_unpack
