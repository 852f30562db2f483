# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay.

EAPI=8

DESCRIPTION="Chooses the CUDA versions that suit your GPU, and says why CUDA does not work"
HOMEPAGE="https://wiki.gentoo.org/wiki/No_homepage"
S="${WORKDIR}"

LICENSE="GPL-2+"
SLOT="0"
KEYWORDS="amd64 arm64"

# The program needs only Portage and Portage's own Python, so the ebuild needs no PYTHON_COMPAT.
src_install() {
	insinto "/usr/share/${PN}"
	doins -r "${FILESDIR}"/.

	newbin - "${PN}" <<-EOF
		#!/bin/sh
		exec python3 -I -B -X utf8 "${EPREFIX}/usr/share/${PN}" "\$@"
	EOF
}
