# A substitute for ::gentoo's optfeature.eclass, with only the parts that the overlay uses.

optfeature() {
	has_version "$2" || elog "Install $2 for $1"
}
