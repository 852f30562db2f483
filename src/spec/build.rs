//! The kinds of build. Each has a partial of the same name under `templates/build`.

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
    /// Archives of binaries. Without `install`, a CUDA library with a build for each CUDA major.
    Prebuilt(Prebuilt),
    /// A CUDA toolkit, assembled from its components' archives.
    Toolkit(Toolkit),
    Cmake(Cmake),
    Make(Make),
    Meson(Meson),
    /// A package that distutils-r1.eclass builds as a wheel.
    Python(Python),
    /// Upstream's own wheels, whose libraries are pointed at the overlay's.
    Wheel(Wheel),
    /// The spec has no `build`, so its eclasses own the phases.
    #[default]
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    Inherited,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Prebuilt {
    pub products: Vec<Products>,
    /// Files of the archive to install as documentation.
    pub docs: Vec<RelPath>,
    /// Folders of a library's archive to keep in its prefix, beside bin, include and lib.
    pub keep: Vec<RelPath>,
    /// Added to the run path of each shared library.
    pub runpath: Vec<RunPath>,
    /// Copies these parts of the archive as they are.
    pub install: Vec<Copy>,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Copy {
    /// A folder of the archive.
    pub from: RelPath,
    /// The folder that gets its contents.
    pub to: AbsPath,
    /// Only with this flag.
    #[serde(rename(deserialize = "use"))]
    pub flag: Option<UseFlag>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Toolkit {
    pub products: Vec<Products>,
    /// The system's default toolkit, in /opt/cuda, and not one of the slots beside it.
    pub default: bool,
    /// Flags that this package does not have, because it always installs their components.
    pub always: Vec<UseFlag>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all(deserialize = "kebab-case"))]
pub struct Cmake {
    pub products: Vec<Products>,
    /// Cache variables. Values are bash, such as `$(usex test)`. Those below `flag?` need that flag.
    pub options: Options<Name>,
    /// CMAKE_BUILD_TYPE, where Gentoo's default will not do.
    pub build_type: Option<Expansion>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Make {
    pub products: Vec<Products>,
    pub targets: Vec<RelPath>,
    /// Variables for make's command line. Values are bash. Those below `flag?` need that flag.
    pub variables: Options<EnvName>,
    /// The variable that gets nvcc's -gencode flags when CUDAARCHS is set.
    pub gencode: Option<EnvName>,
    /// A folder with include and lib, to install as a CUDA library.
    pub library: Option<RelPath>,
    /// What to install from the source folder. With neither this nor `library`, `make install` runs.
    pub install: Vec<Install>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Install {
    /// Only with this flag.
    #[serde(rename(deserialize = "use"))]
    pub flag: Option<UseFlag>,
    pub programs: Vec<PathPattern>,
    pub libraries: Vec<PathPattern>,
    /// Files or folders.
    pub headers: Vec<PathPattern>,
    /// Other files or folders, which need `to`.
    pub files: Vec<PathPattern>,
    /// The folder for `files`.
    pub to: Option<AbsPath>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Meson {
    pub products: Vec<Products>,
    /// Values are bash, such as `$(usex test true false)`. Those below `flag?` need that flag.
    pub options: Options<Name>,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Python {
    #[serde(default)]
    pub products: Vec<Products>,
    /// As DISTUTILS_USE_PEP517, such as setuptools or scikit-build-core.
    pub backend: Name,
    /// The versions of Python that it works with, if the release allows them. The default is 3.12 to 3.14.
    #[serde(default = "usual_pythons")]
    pub versions: Vec<PythonVersion>,
    /// It compiles extension modules.
    #[serde(default)]
    pub extension: bool,
    /// It is built for one version of Python, as a program is and as PyTorch's users must be.
    #[serde(default)]
    pub single: bool,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wheel {
    #[serde(default)]
    pub products: Vec<Products>,
    /// The versions of Python to install for, if the release has wheels for them. The default is 3.12 to 3.14.
    #[serde(default = "usual_pythons")]
    pub versions: Vec<PythonVersion>,
}

fn usual_pythons() -> Vec<PythonVersion> {
    let versions = ["3.12", "3.13", "3.14"];
    Vec::from(versions.map(|text| text.parse().expect("a valid version")))
}

/// What the package must install. The install phase dies if one is missing.
#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Products {
    /// Only with this flag.
    #[serde(rename(deserialize = "use"))]
    pub flag: Option<UseFlag>,
    /// Without lib in front and without .so or .a behind.
    pub libraries: Vec<Name>,
    pub headers: Vec<RelPath>,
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

    /// What it passes to its build system.
    pub fn option_groups(&self) -> Vec<OptionGroup<'_>> {
        match self {
            Self::Cmake(Cmake { options, .. }) | Self::Meson(Meson { options, .. }) => {
                options.groups()
            }
            Self::Make(make) => make.variables.groups(),
            _ => Vec::new(),
        }
    }

    /// Only a build of Python has any.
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

    /// Whether it installs a build for each CUDA major, behind flags such as `cuda13`.
    pub fn has_cuda_builds(&self) -> bool {
        matches!(self, Self::Prebuilt(prebuilt) if prebuilt.install.is_empty())
    }

    /// Whether `flag` is no flag here, because what it stands for is always installed.
    pub fn always_has(&self, flag: &UseFlag) -> bool {
        matches!(self, Self::Toolkit(toolkit) if toolkit.always.contains(flag))
    }
}
