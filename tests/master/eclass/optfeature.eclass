# The little of ::gentoo's optfeature.eclass that the overlay uses.

optfeature() {
	has_version "$2" || elog "Install $2 for $1"
}
