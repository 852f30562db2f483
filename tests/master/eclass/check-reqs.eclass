# A substitute for ::gentoo's check-reqs.eclass, with only the parts that the overlay uses.

check-reqs_pkg_pretend() {
	local needed=${CHECKREQS_DISK_BUILD%M}
	einfo "Checking for at least ${needed} MiB disk space"
	if [[ $(df --block-size=1M --output=avail "${T}" | tail -n 1) -lt ${needed} ]]; then
		CHECKREQS_FAILED=true
		die "Build requirements not met!"
	fi
}

check-reqs_pkg_setup() {
	check-reqs_pkg_pretend
}

EXPORT_FUNCTIONS pkg_pretend pkg_setup
