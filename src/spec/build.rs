//! The kinds of build. Each kind has a template of the same name in `templates/build`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::options::{OptionGroup, Options};
use super::text::{AbsPath, Expansion, PathPattern, RunPath};
use super::{EnvName, RelPath};
use crate::gentoo::{Name, UseFlag};
use crate::python::PythonVersion;

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Build {
    /// Installs upstream's archives of binaries. Unless you give `install`, the package is a CUDA library that has a
    /// build for each CUDA major version.
    Prebuilt(Prebuilt),
    /// Assembles a CUDA toolkit from the archives of its components.
    Toolkit(Toolkit),
    /// Builds the sources with CMake.
    Cmake(Cmake),
    /// Builds the sources with make.
    Make(Make),
    /// Builds the sources with Meson.
    Meson(Meson),
    /// Builds a Python package from its sources, with distutils-r1.eclass.
    Python(Python),
    /// Installs upstream's own wheels, and makes them use the overlay's libraries.
    Wheel(Wheel),
    /// The spec has no `build`, so the eclasses that it inherits run the phases.
    #[default]
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    Inherited,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Prebuilt {
    pub products: Vec<Products>,
    /// The files of the archive to install as documentation.
    pub docs: Vec<RelPath>,
    /// More folders of a library's archive to install in the library's prefix, beside bin, include and lib.
    pub keep: Vec<RelPath>,
    /// The folders to add to the run path of each shared library.
    pub runpath: Vec<RunPath>,
    /// The parts of the archive to copy without any change.
    pub install: Vec<Copy>,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Copy {
    /// The folder of the archive to copy from.
    pub from: RelPath,
    /// The folder to install the contents of `from` into.
    pub to: AbsPath,
    /// The folder is copied only if this USE flag is on.
    #[serde(rename(deserialize = "use"))]
    pub flag: Option<UseFlag>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Toolkit {
    pub products: Vec<Products>,
    /// If true, the package is the system's default toolkit, in /opt/cuda. If false, it is a slot beside that toolkit.
    pub default: bool,
    /// The USE flags that this package does not have, because it always installs their components.
    pub always: Vec<UseFlag>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all(deserialize = "kebab-case"))]
pub struct Cmake {
    pub products: Vec<Products>,
    /// CMake's cache variables. Each value is bash, such as `$(usex test)`. The variables below a key `flag?` are set
    /// only if that USE flag is on.
    pub options: Options<Name>,
    /// The value of CMAKE_BUILD_TYPE. Give it only if Gentoo's default does not suit the package.
    pub build_type: Option<Expansion>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Make {
    pub products: Vec<Products>,
    /// The targets to build. If there are none, make builds its default target.
    pub targets: Vec<RelPath>,
    /// The variables for make's command line. Each value is bash. The variables below a key `flag?` are set only if
    /// that USE flag is on.
    pub variables: Options<EnvName>,
    /// The make variable that gets nvcc's -gencode flags when CUDAARCHS is set.
    pub gencode: Option<EnvName>,
    /// A folder of the build that contains include and lib. The folder is installed as a CUDA library.
    pub library: Option<RelPath>,
    /// The files to install from the source folder. If you give neither `install` nor `library`, `make install` runs.
    pub install: Vec<Install>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Install {
    /// The files of this entry are installed only if this USE flag is on.
    #[serde(rename(deserialize = "use"))]
    pub flag: Option<UseFlag>,
    /// The programs to install. In a path, * stands for any text.
    pub programs: Vec<PathPattern>,
    /// The shared and static libraries to install. In a path, * stands for any text.
    pub libraries: Vec<PathPattern>,
    /// The headers to install. Each path names a file or a folder.
    pub headers: Vec<PathPattern>,
    /// Other files or folders to install. You must also give `to`.
    pub files: Vec<PathPattern>,
    /// The folder to install `files` into.
    pub to: Option<AbsPath>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Meson {
    pub products: Vec<Products>,
    /// Each value is bash, such as `$(usex test true false)`. Options below a key `flag?` need that USE flag.
    pub options: Options<Name>,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Python {
    #[serde(default)]
    pub products: Vec<Products>,
    /// The value of DISTUTILS_USE_PEP517, such as setuptools or scikit-build-core.
    pub backend: Name,
    /// The versions of Python that the package works with. A version is left out if the release does not allow it. The
    /// default is 3.12 to 3.14.
    #[serde(default = "usual_pythons")]
    pub versions: Vec<PythonVersion>,
    /// Set this to true if the package compiles extension modules.
    #[serde(default)]
    pub extension: bool,
    /// Set this to true if the package is built for only one version of Python. That is usual for a program, and
    /// necessary for a package that uses PyTorch.
    #[serde(default)]
    pub single: bool,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wheel {
    #[serde(default)]
    pub products: Vec<Products>,
    /// The versions of Python to install for. A version is left out if the release has no wheel for it. The default is
    /// 3.12 to 3.14.
    #[serde(default = "usual_pythons")]
    pub versions: Vec<PythonVersion>,
}

fn usual_pythons() -> Vec<PythonVersion> {
    let versions = ["3.12", "3.13", "3.14"];
    Vec::from(versions.map(|text| text.parse().expect("a valid version")))
}

/// The files that the package is expected to install. The install phase dies if any of them is missing.
#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Products {
    /// The files of this entry are expected only if this USE flag is on.
    #[serde(rename(deserialize = "use"))]
    pub flag: Option<UseFlag>,
    /// The expected libraries, each without lib in front and without .so or .a at the end: cudnn for libcudnn.so.
    pub libraries: Vec<Name>,
    /// The expected headers, each by its file name or by the end of its path.
    pub headers: Vec<RelPath>,
    /// The expected programs, each by its file name.
    pub programs: Vec<Name>,
}

impl Build {
    pub fn products(&self) -> &[Products] {
        match self {
            Self::Prebuilt(Prebuilt { products, .. })
            | Self::Toolkit(Toolkit { products, .. })
            | Self::Cmake(Cmake { products, .. })
            | Self::Make(Make { products, .. })
            | Self::Meson(Meson { products, .. })
            | Self::Python(Python { products, .. })
            | Self::Wheel(Wheel { products, .. }) => products,
            Self::Inherited => &[],
        }
    }

    pub fn without_products(&self) -> Self {
        let mut build = self.clone();
        match &mut build {
            Self::Prebuilt(Prebuilt { products, .. })
            | Self::Toolkit(Toolkit { products, .. })
            | Self::Cmake(Cmake { products, .. })
            | Self::Make(Make { products, .. })
            | Self::Meson(Meson { products, .. })
            | Self::Python(Python { products, .. })
            | Self::Wheel(Wheel { products, .. }) => products.clear(),
            Self::Inherited => {}
        }
        build
    }

    /// Returns the options that the build passes to its build system.
    pub fn option_groups(&self) -> Vec<OptionGroup<'_>> {
        match self {
            Self::Cmake(Cmake { options, .. }) | Self::Meson(Meson { options, .. }) => {
                options.groups()
            }
            Self::Make(make) => make.variables.groups(),
            _ => Vec::new(),
        }
    }

    /// Returns the versions of Python that the spec names. Only the builds `python` and `wheel` have any.
    pub fn pythons(&self) -> Option<&[PythonVersion]> {
        match self {
            Self::Python(Python { versions, .. }) | Self::Wheel(Wheel { versions, .. }) => {
                Some(versions)
            }
            _ => None,
        }
    }

    pub fn is_wheel(&self) -> bool {
        matches!(self, Self::Wheel(_))
    }

    pub fn is_binary(&self) -> bool {
        matches!(self, Self::Prebuilt(_) | Self::Toolkit(_))
    }

    /// Checks whether the package installs a build for each CUDA major version, behind USE flags such as `cuda13`.
    pub fn has_cuda_builds(&self) -> bool {
        matches!(self, Self::Prebuilt(prebuilt) if prebuilt.install.is_empty())
    }

    /// Checks whether the package always installs the components of `flag`, and so does not have that flag.
    pub fn always_has(&self, flag: &UseFlag) -> bool {
        matches!(self, Self::Toolkit(toolkit) if toolkit.always.contains(flag))
    }
}
