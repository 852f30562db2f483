# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay, for gpu-test.eclass.

EAPI=8

DESCRIPTION="Adapters that let nvoverlay-runner drive Catch2, CTest, GoogleTest and pytest"
HOMEPAGE="https://wiki.gentoo.org/wiki/No_homepage"
S="${WORKDIR}"

LICENSE="GPL-2+"
SLOT="0"
KEYWORDS="amd64 arm64"

src_install() {
	insinto /usr/share/nvoverlay-runner/adapters
	doins -r "${FILESDIR}"/.
}
