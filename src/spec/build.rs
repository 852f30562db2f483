//! The kinds of build. Each has a partial of the same name under `templates/build`.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::text::{AbsPath, Expansion, RunPath};
use super::{EnvName, RelPath};
use crate::gentoo::{Name, UseFlag};

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Build {
    /// Archives of binaries. Without `install`, a CUDA library with a build for each CUDA major.
    Prebuilt(Prebuilt),
    /// A CUDA toolkit, assembled from its components' archives.
    Toolkit(Toolkit),
    Cmake(Cmake),
    Make(Make),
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
    /// Cache variables. Values are bash, such as `$(usex test)`.
    pub options: IndexMap<Name, Expansion>,
    /// CMAKE_BUILD_TYPE, where Gentoo's default will not do.
    pub build_type: Option<Expansion>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Make {
    pub products: Vec<Products>,
    pub targets: Vec<RelPath>,
    /// Variables for make's command line. Values are bash.
    pub variables: IndexMap<EnvName, Expansion>,
    /// The variable that gets nvcc's -gencode flags when CUDAARCHS is set.
    pub gencode: Option<EnvName>,
    /// A folder with include and lib, to install as a CUDA library. Without it, `make install` runs.
    pub library: Option<RelPath>,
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
            | Self::Make(Make { products, .. }) => products,
        }
    }

    pub fn without_products(&self) -> Self {
        let mut build = self.clone();
        match &mut build {
            Self::Prebuilt(Prebuilt { products, .. })
            | Self::Toolkit(Toolkit { products, .. })
            | Self::Cmake(Cmake { products, .. })
            | Self::Make(Make { products, .. }) => products.clear(),
        }
        build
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
