# The little of ::gentoo's git-r3.eclass that the overlay uses.

PROPERTIES+=" live"
BDEPEND="dev-vcs/git[curl]"

git-r3_src_unpack() {
	git clone "${EGIT_REPO_URI}" "${S}" || die
	git -C "${S}" checkout "${EGIT_COMMIT:-HEAD}" || die
}

EXPORT_FUNCTIONS src_unpack
