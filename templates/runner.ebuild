{# This ebuild installs the test runner. Its sources are in the package's files folder. #}
{% include "header.ebuild" %}
# Written by nvoverlay, for gpu-test.eclass.

EAPI=8

DESCRIPTION="Runs test suites for gpu-test.eclass, and decides each test's outcome"
HOMEPAGE="{{ repository or "https://wiki.gentoo.org/wiki/No_homepage" }}"
S="${WORKDIR}"

LICENSE="GPL-2+"
SLOT="0"
KEYWORDS="{{ arches | join(" ") }}"

RDEPEND="~dev-util/${PN}-adapters-${PV}"

# The runner needs only the standard library of Portage's own Python, so the ebuild needs no PYTHON_COMPAT.
src_install() {
	insinto "/usr/share/${PN}"
	doins -r "${FILESDIR}"/.

	newbin - "${PN}" <<-EOF
		#!/bin/sh
		exec python3 -I -B -X utf8 "${EPREFIX}/usr/share/${PN}" "\$@"
	EOF
}
