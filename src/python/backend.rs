//! The backends that build sdists, and their names in distutils-r1.eclass.

/// The backend that builds a project which names no backend (PEP 517).
pub const DEFAULT_BACKEND: &str = "setuptools.build_meta";
/// The value of DISTUTILS_USE_PEP517 that makes the eclass call whichever backend the project names.
pub const OWN_BACKEND: &str = "standalone";

/// Returns the value of DISTUTILS_USE_PEP517 for the `build-backend` of a `pyproject.toml` file.
pub fn gentoo_backend(backend: &str) -> &'static str {
    match backend.split(':').next().unwrap_or_default() {
        "flit.buildapi" | "flit_core.buildapi" => "flit-core",
        "flit_scm" => "flit-scm",
        "hatchling.build" => "hatchling",
        "jupyter_packaging.build_api" => "jupyter-packaging",
        "maturin" => "maturin",
        "mesonpy" => "meson-python",
        "pbr.build" => "pbr",
        "pdm.backend" | "pdm.pep517.api" => "pdm-backend",
        "poetry.core.masonry.api" | "poetry.masonry.api" => "poetry-core",
        "scikit_build_core.build" => "scikit-build-core",
        "setuptools.build_meta" => "setuptools",
        "sipbuild.api" => "sip",
        "uv" | "uv_build" => "uv-build",
        _ => OWN_BACKEND,
    }
}
