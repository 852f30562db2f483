{# This ebuild installs the test runner's adapters. Their sources are in the package's files folder. #}
{% include "header.ebuild" %}
# Written by nvoverlay, for gpu-test.eclass.

EAPI=8

DESCRIPTION="Adapters that let nvoverlay-runner drive Catch2, CTest, GoogleTest and pytest"
HOMEPAGE="{{ repository or "https://wiki.gentoo.org/wiki/No_homepage" }}"
S="${WORKDIR}"

LICENSE="GPL-2+"
SLOT="0"
KEYWORDS="{{ arches | join(" ") }}"

src_install() {
	insinto /usr/share/nvoverlay-runner/adapters
	doins -r "${FILESDIR}"/.
}
