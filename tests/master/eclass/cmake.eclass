# A substitute for ::gentoo's cmake.eclass, with only the parts that the overlay uses.

BDEPEND="app-alternatives/ninja dev-build/cmake"

cmake_src_prepare() {
	default
	BUILD_DIR=${S}_build
}

cmake_src_configure() {
	cmake -S "${S}" -B "${BUILD_DIR}" -G Ninja -DCMAKE_INSTALL_PREFIX="${EPREFIX}/usr" -DCMAKE_INSTALL_LIBDIR=lib64 \
		-DCMAKE_BUILD_TYPE="${CMAKE_BUILD_TYPE-}" "${mycmakeargs[@]}" || die "cmake failed"
}

cmake_src_compile() {
	ninja -v -C "${BUILD_DIR}" || die "ninja failed"
}

cmake_src_test() {
	ctest --test-dir "${BUILD_DIR}" || die "ctest failed"
}

cmake_src_install() {
	DESTDIR=${D} ninja -C "${BUILD_DIR}" install || die "ninja failed"
}

EXPORT_FUNCTIONS src_prepare src_configure src_compile src_test src_install
