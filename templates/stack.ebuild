{# This ebuild installs the program for users' machines. Its sources are in the package's files folder. #}
{% include "header.ebuild" %}
# Written by nvoverlay.

EAPI=8

DESCRIPTION="Chooses the CUDA versions that suit your GPU, and says why CUDA does not work"
HOMEPAGE="{{ repository or "https://wiki.gentoo.org/wiki/No_homepage" }}"
S="${WORKDIR}"

LICENSE="GPL-2+"
SLOT="0"
KEYWORDS="{{ arches | join(" ") }}"

# The program needs only Portage and Portage's own Python, so the ebuild needs no PYTHON_COMPAT.
src_install() {
	insinto "/usr/share/${PN}"
	doins -r "${FILESDIR}"/.

	newbin - "${PN}" <<-EOF
		#!/bin/sh
		exec python3 -I -B -X utf8 "${EPREFIX}/usr/share/${PN}" "\$@"
	EOF
}
