# A substitute for ::gentoo's meson.eclass, with only the parts that the tests use.

BDEPEND="dev-build/meson"

meson_src_configure() {
	BUILD_DIR=${WORKDIR}/${P}-build
	meson setup --prefix "${EPREFIX}/usr" --libdir lib64 "${emesonargs[@]}" "${BUILD_DIR}" || die "configure failed"
}

meson_src_compile() {
	meson compile -C "${BUILD_DIR}" || die "compile failed"
}

meson_src_test() {
	meson test -C "${BUILD_DIR}" || die "tests failed"
}

meson_src_install() {
	meson install -C "${BUILD_DIR}" --destdir "${D}" || die "install failed"
}

EXPORT_FUNCTIONS src_configure src_compile src_test src_install
