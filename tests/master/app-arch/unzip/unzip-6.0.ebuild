EAPI=8

DESCRIPTION="Stands in for unzip, which the rig lacks as a fresh Gentoo system may"
S=${WORKDIR}
SLOT="0"
KEYWORDS="amd64 arm64"

src_install() {
	newbin - unzip <<-'EOF'
		#!/bin/sh
		[ "$1" = -qo ] && exec python3 -m zipfile --extract "$2" .
	EOF
}
