# A substitute for ::gentoo's git-r3.eclass, with only the parts that the overlay uses.

PROPERTIES+=" live"
BDEPEND="dev-vcs/git[curl]"

git-r3_src_unpack() {
	local store=${PORTAGE_ACTUAL_DISTDIR}/git3-src/${PN}.git
	if [[ -z ${EVCS_OFFLINE} ]]; then
		rm -rf "${store}" || die
		git clone --bare --single-branch "${EGIT_REPO_URI}" "${store}" || die
		if [[ ${EGIT_MIN_CLONE_TYPE} == single+tags ]]; then
			git -C "${store}" fetch --tags "${EGIT_REPO_URI}" || die
		fi
	fi
	git clone "${store}" "${S}" || die
	git -C "${S}" checkout "${EGIT_COMMIT:-HEAD}" || die
}

EXPORT_FUNCTIONS src_unpack
