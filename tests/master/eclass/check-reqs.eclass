# The little of ::gentoo's check-reqs.eclass that the overlay uses.

check-reqs_pkg_pretend() {
	einfo "Checking for at least ${CHECKREQS_DISK_BUILD%M} MiB disk space"
}

check-reqs_pkg_setup() {
	check-reqs_pkg_pretend
}

EXPORT_FUNCTIONS pkg_pretend pkg_setup
