# A substitute for ::gentoo's cargo.eclass, with only the parts that the overlay uses.

BDEPEND="dev-lang/rust"

cargo_live_src_unpack() {
	die "not available in the tests"
}

cargo_src_install() {
	die "not available in the tests"
}

EXPORT_FUNCTIONS src_install
