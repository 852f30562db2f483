//! `package.yaml`, as it applies to one version.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::python::PythonNames;
use super::text::{Paragraphs, SonamePattern};
use super::{
    Build, Depends, Distfile, EnvName, FunctionName, Hook, Line, Maintainer, Policy, RelPath,
    SuiteSpec, Term, Terms, Testing, Upstream, Url, VersionText,
};
use crate::cuda::Limit;
use crate::gentoo::{Arch, Dep, DepTree, FlagTest, License, Name, PackageName, UseFlag, Version};
use crate::text_type::checked_string;

/// The spec of one package. It says what the package is, where its releases come from, and how it is built and tested.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Spec {
    /// Another package of this project. This spec starts from that package's spec, and shares its lock and its files.
    pub extends: Option<PackageName>,
    /// The description of the package, as one line of at most 80 characters.
    pub description: Line,
    /// The URLs of the package's home pages. A virtual package has no home page.
    #[serde(default)]
    pub homepage: Vec<Url>,
    /// The licences, written like LICENSE in an ebuild. A virtual package has no licence.
    #[serde(default)]
    pub license: DepTree<License>,
    /// The slot, written like SLOT in an ebuild. The default is 0.
    pub slot: Option<VersionText>,
    /// The revision that each version starts at. With 100, Portage prefers this ebuild to the same version in ::gentoo.
    #[serde(default)]
    pub revision: u32,
    /// The ebuild's KEYWORDS. The default is ~arch for each of the overlay's CPU architectures that the release has
    /// files for.
    pub keywords: Option<Vec<Keyword>>,
    /// The stable versions for each CPU architecture. `bump` never drops a stable version.
    #[serde(default)]
    pub stable: BTreeMap<Arch, Vec<Version>>,
    /// The earlier names of the package. Portage renames the package on systems that have it installed.
    #[serde(default)]
    pub moved_from: Vec<PackageName>,
    /// The reason to mask the package. Line breaks are kept, so you can write an entry in the form of GLEP 84.
    pub mask: Option<Paragraphs>,
    /// The package's maintainers. The default is the maintainers in the project's metadata.xml.
    pub maintainers: Option<Vec<Maintainer>>,
    /// More remote-ids for metadata.xml, by their type, such as `pypi: demo`. A GitHub or PyPI upstream adds its own
    /// remote-id.
    #[serde(default)]
    pub remote_ids: BTreeMap<Name, Vec<Line>>,
    /// The package's USE flags, each with its description.
    #[serde(default, rename = "use")]
    pub flags: IndexMap<UseFlag, FlagOrText>,
    /// The constraints on the USE flags, written like REQUIRED_USE in an ebuild.
    #[serde(default)]
    pub required_use: Terms<FlagTest>,
    /// The packages that are needed at run time, and also to build against.
    #[serde(default)]
    pub rdepend: Depends,
    /// The packages that are needed only to build against.
    #[serde(default)]
    pub depend: Depends,
    /// The packages whose programs run during the build.
    #[serde(default)]
    pub bdepend: Depends,
    /// The packages that Portage may install after this package.
    #[serde(default)]
    pub pdepend: Depends,
    /// The libraries that an installed file needs, but that no dependency is expected to provide.
    #[serde(default)]
    pub optional_libraries: Vec<OptionalLibraries>,
    /// More items for RESTRICT, in addition to the items that nvoverlay derives.
    #[serde(default)]
    pub restrict: Vec<Terms<Name>>,
    /// The items of PROPERTIES, such as test_network.
    #[serde(default)]
    pub properties: Vec<Terms<Name>>,
    /// More eclasses to inherit, in addition to the eclasses that nvoverlay derives.
    #[serde(default)]
    pub inherit: Vec<Name>,
    /// Bash that goes before the ebuild's inherit line, such as an assignment to PYTHON_COMPAT.
    pub preamble: Option<String>,
    /// Bash that goes after the ebuild's variables, such as `distutils_enable_tests pytest`.
    pub globals: Option<String>,
    /// The patches to apply. Each patch is a file in the package's folder `files`.
    #[serde(default)]
    pub patches: Vec<VersionText>,
    /// The source folder below WORKDIR. Give it only if nvoverlay cannot derive it.
    pub source_dir: Option<VersionText>,
    /// The feed, which is the place where upstream lists its releases. A virtual or a meta package has no feed.
    #[serde(default)]
    pub upstream: Upstream,
    /// More files to download. `bump` records them in the lock, together with the files from the feed.
    #[serde(default)]
    pub distfiles: Vec<Distfile>,
    /// If true, the package also gets a 9999 ebuild, which builds the head of upstream's git repository.
    #[serde(default)]
    pub live: bool,
    /// The rules for which releases `bump` adds and drops.
    #[serde(default)]
    pub releases: Policy,
    /// The package's needs of CUDA, the GPU and the driver.
    #[serde(default)]
    pub cuda: Cuda,
    /// The names of the Python projects that the package provides, and the treatment of its Python requirements.
    #[serde(default)]
    pub python: PythonNames,
    /// The kind of build, with its settings. If you leave this key out, the inherited eclasses run the phases.
    #[serde(default)]
    pub build: Build,
    /// The package's tests, and the rules that skip some of them.
    #[serde(default)]
    pub test: Testing,
    /// Bash for each phase or helper function. Plain text replaces the function. `before` and `after` add to a phase.
    #[serde(default)]
    pub phases: IndexMap<FunctionName, Hook>,
    /// Changes to this spec, each for a range of versions. Maps are merged key by key, null removes a key, and any
    /// other value replaces the old value.
    #[serde(default)]
    #[serde(rename = "overrides")]
    #[schemars(with = "BTreeMap<String, serde_json::Map<String, serde_json::Value>>")]
    pub _applied_by_package_file: BTreeMap<String, IgnoredAny>,
}

impl Spec {
    /// Lists the test suites. If a CMake package has test settings but names no suite, its suite is its CTest tests.
    pub fn suites(&self) -> Vec<SuiteSpec<'_>> {
        let named = self.test.suites();
        if named.is_empty() && !self.test.is_empty() && matches!(self.build, Build::Cmake(_)) {
            return vec![SuiteSpec::PLAIN_CTEST];
        }
        named
    }

    /// Checks whether Portage's sandbox lets any phase use the GPU.
    pub fn opens_gpu(&self) -> bool {
        let of_phases = self.phases.values().map(|hook| &hook.sandbox);
        of_phases
            .chain([&self.test.sandbox])
            .any(|sandbox| sandbox.gpu.is_some())
    }

    pub fn replaces(&self, function: &str) -> bool {
        let hook = self.phases.get(function);
        hook.is_some_and(|hook| hook.replace.is_some())
    }

    /// Checks whether the spec's `before` bash already uses the array that the build's options go into.
    pub fn begins_options(&self) -> bool {
        let (phase, array) = match self.build {
            Build::Cmake(_) => ("src_configure", "mycmakeargs"),
            Build::Meson(_) => ("src_configure", "emesonargs"),
            Build::Make(_) => ("src_compile", "MY_MAKE_ARGS"),
            _ => return false,
        };
        let before = self.phases.get(phase).and_then(|hook| hook.before.as_ref());
        before.is_some_and(|bash| bash.contains(array))
    }

    pub fn has_sources(&self) -> bool {
        !self.upstream.is_absent() || !self.distfiles.is_empty()
    }

    /// Checks whether the spec's `preamble` assigns to this variable.
    pub fn presets(&self, variable: &str) -> bool {
        let mut lines = self.preamble.iter().flat_map(|bash| bash.lines());
        lines.any(|line| line.trim_start().starts_with(&format!("{variable}=")))
    }

    /// Checks whether the package's test phase runs any of the suites that `suites` lists.
    pub fn runs_suites(&self) -> bool {
        let is_replaced = self.replaces("src_test") || self.replaces("python_test");
        !self.suites().is_empty() && !is_replaced && !self.restricts("test")
    }

    /// Checks whether RESTRICT has this word, whichever USE flags are on.
    pub fn restricts(&self, word: &str) -> bool {
        let mut parts = self.restrict.iter().flat_map(|Terms(tree)| &tree.0);
        parts.any(|part| matches!(part, Dep::Leaf(Term::Plain(name)) if **name == *word))
    }
}

checked_string!(
    Keyword,
    "a keyword",
    "write amd64, ~amd64, arm64, ~arm64 or \"-*\"",
    |text| {
        text == "-*"
            || matches!(
                text.strip_prefix(['~', '-']).unwrap_or(text),
                "amd64" | "arm64"
            )
    }
);

impl Keyword {
    /// Returns the CPU architecture on which the keyword offers the package. A keyword that starts with `-` has none.
    pub fn arch(&self) -> Option<Arch> {
        match self.trim_start_matches('~') {
            "amd64" => Some(Arch::Amd64),
            "arm64" => Some(Arch::Arm64),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct FlagOrText {
    /// The description of the USE flag. Leave it out for a flag that ::gentoo describes globally.
    pub description: Option<Line>,
    /// If true, the flag is on unless the user turns it off.
    pub default: bool,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OptionalLibraries {
    /// The file names of the libraries, such as libmpi.so.40. In a name, * stands for any text.
    pub names: Vec<SonamePattern>,
    /// The reason why the package is useful without these libraries.
    pub reason: Line,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Cuda {
    /// The CUDA major versions that the package works with. Give them if the feed does not name them. The dependency on
    /// the CUDA toolkit is derived from these versions.
    pub majors: Vec<u32>,
    /// The package needs the CUDA toolkit only if this USE flag is on.
    #[serde(rename = "use")]
    pub flag: Option<UseFlag>,
    /// If true, the package gets the USE flag `jetson`, which installs the archives for Jetson.
    pub jetson: bool,
    /// The limits on the GPU architecture and on the version of the driver.
    pub limits: Vec<Limit>,
    /// The variables for env.sh to set. Each value is a path below the package's prefix.
    pub env: IndexMap<EnvName, RelPath>,
}
