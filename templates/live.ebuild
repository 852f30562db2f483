{# This ebuild installs nvoverlay itself, from the repository that overlay.yaml names. #}
{% include "header.ebuild" %}
# Written by nvoverlay from specs/overlay.yaml. Make changes there.

EAPI=8

RUST_MIN_VER="{{ rust_version }}.0"
inherit cargo git-r3 shell-completion

DESCRIPTION={{ description | quote }}
HOMEPAGE="{{ repository }}"
EGIT_REPO_URI="{{ repository }}"

LICENSE="GPL-2+"
# The program links crates that have these licences.
LICENSE+=" Apache-2.0 BSD ISC MIT MPL-2.0 Unicode-3.0"
SLOT="0"

src_unpack() {
	git-r3_src_unpack
	cargo_live_src_unpack
}

src_install() {
	cargo_src_install

	local program=${ED}/usr/bin/${PN} shell
	"${program}" man "${T}"/man || die
	doman "${T}"/man/*.1
	for shell in bash fish zsh; do
		"${program}" completions "${shell}" > "${T}/${shell}" || die
	done
	newbashcomp "${T}"/bash "${PN}"
	newfishcomp "${T}"/fish "${PN}.fish"
	newzshcomp "${T}"/zsh "_${PN}"

	dodoc -r README.md docs
}
