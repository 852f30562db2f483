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

/// One package: what it is, where its releases come from, and how it is built and tested.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Spec {
    /// Another package, whose spec this one starts from, and whose lock and files it shares.
    pub extends: Option<PackageName>,
    /// One line, of at most 80 characters.
    pub description: Line,
    /// A virtual has none.
    #[serde(default)]
    pub homepage: Vec<Url>,
    /// As LICENSE in an ebuild. A virtual has none.
    #[serde(default)]
    pub license: DepTree<License>,
    /// As SLOT in an ebuild. The default is 0.
    pub slot: Option<VersionText>,
    /// The revision that each version starts at. 100 wins over an equal version in ::gentoo.
    #[serde(default)]
    pub revision: u32,
    /// The default is ~arch for each of the overlay's arches that has files.
    pub keywords: Option<Vec<Keyword>>,
    /// For each arch, the versions that are stable on it. `bump` never drops them.
    #[serde(default)]
    pub stable: BTreeMap<Arch, Vec<Version>>,
    /// The names that the package had before. Portage renames it on systems that have it.
    #[serde(default)]
    pub moved_from: Vec<PackageName>,
    /// Masks the package, for this reason. Line breaks are kept, for an entry in GLEP 84's form.
    pub mask: Option<Paragraphs>,
    /// The default is those of the project's metadata.xml.
    pub maintainers: Option<Vec<Maintainer>>,
    /// Upstream's names for metadata.xml by their type, such as `pypi: demo`, beside the derived one.
    #[serde(default)]
    pub remote_ids: BTreeMap<Name, Vec<Line>>,
    /// USE flags, each with its description.
    #[serde(default, rename = "use")]
    pub flags: IndexMap<UseFlag, FlagOrText>,
    /// As REQUIRED_USE in an ebuild.
    #[serde(default)]
    pub required_use: Terms<FlagTest>,
    /// Needed at run time, and to build against.
    #[serde(default)]
    pub rdepend: Depends,
    /// Needed only to build against.
    #[serde(default)]
    pub depend: Depends,
    /// Programs that run during the build.
    #[serde(default)]
    pub bdepend: Depends,
    /// Installed afterwards.
    #[serde(default)]
    pub pdepend: Depends,
    /// Libraries that some installed file needs, and that no dependency is meant to provide.
    #[serde(default)]
    pub optional_libraries: Vec<OptionalLibraries>,
    /// Parts of RESTRICT, beside the derived ones.
    #[serde(default)]
    pub restrict: Vec<Terms<Name>>,
    /// Parts of PROPERTIES, such as test_network.
    #[serde(default)]
    pub properties: Vec<Terms<Name>>,
    /// Eclasses, beside the derived ones.
    #[serde(default)]
    pub inherit: Vec<Name>,
    /// Bash that goes before the inherit line, such as PYTHON_COMPAT.
    pub preamble: Option<String>,
    /// Bash that goes after the variables, such as `distutils_enable_tests pytest`.
    pub globals: Option<String>,
    /// Patches in the package's files folder.
    #[serde(default)]
    pub patches: Vec<VersionText>,
    /// The source folder below WORKDIR, where it cannot be derived.
    pub source_dir: Option<VersionText>,
    /// Where releases come from. A virtual or a meta package has none.
    #[serde(default)]
    pub upstream: Upstream,
    /// More sources, which `bump` locks like upstream's.
    #[serde(default)]
    pub distfiles: Vec<Distfile>,
    /// Also writes a 9999 ebuild, which builds the head of upstream's git repository.
    #[serde(default)]
    pub live: bool,
    /// Which releases `bump` adds and drops.
    #[serde(default)]
    pub releases: Policy,
    /// How the package relates to CUDA.
    #[serde(default)]
    pub cuda: Cuda,
    /// How Python's project names relate to the package.
    #[serde(default)]
    pub python: PythonNames,
    /// Without it, the inherited eclasses own the phases.
    #[serde(default)]
    pub build: Build,
    #[serde(default)]
    pub test: Testing,
    /// Bash for a phase or a helper function: text replaces it; `before` and `after` surround it.
    #[serde(default)]
    pub phases: IndexMap<FunctionName, Hook>,
    /// Changes for a range of versions. Maps merge by key, null removes a key, and all else replaces.
    #[serde(default)]
    #[serde(rename = "overrides")]
    #[schemars(with = "BTreeMap<String, serde_json::Map<String, serde_json::Value>>")]
    pub _applied_by_package_file: BTreeMap<String, IgnoredAny>,
}

impl Spec {
    /// A CMake package that prepares for tests and names none means its CTest tests.
    pub fn suites(&self) -> Vec<SuiteSpec<'_>> {
        let named = self.test.suites();
        if named.is_empty() && !self.test.is_empty() && matches!(self.build, Build::Cmake(_)) {
            return vec![SuiteSpec::PLAIN_CTEST];
        }
        named
    }

    /// Whether any phase lets the GPU through the sandbox.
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

    /// Whether a `before` hook puts something in the array that the build's options go into.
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

    /// Whether its preamble assigns to this variable.
    pub fn presets(&self, variable: &str) -> bool {
        let mut lines = self.preamble.iter().flat_map(|bash| bash.lines());
        lines.any(|line| line.trim_start().starts_with(&format!("{variable}=")))
    }

    /// Whether its test phase runs any of `suites`.
    pub fn runs_suites(&self) -> bool {
        let is_replaced = self.replaces("src_test") || self.replaces("python_test");
        !self.suites().is_empty() && !is_replaced && !self.restricts("test")
    }

    /// Under any flags.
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
    /// Returns the arch on which the keyword offers the package, if it does.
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
    /// Leave it out for a flag that ::gentoo describes globally.
    pub description: Option<Line>,
    /// Whether the flag is on unless the user turns it off.
    pub default: bool,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OptionalLibraries {
    pub names: Vec<SonamePattern>,
    /// Why the package is of use without them.
    pub reason: Line,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Cuda {
    /// The CUDA majors that it works with, where the feed does not say. They give the toolkit dependency.
    pub majors: Vec<u32>,
    /// The toolkit is needed only with this flag.
    #[serde(rename = "use")]
    pub flag: Option<UseFlag>,
    /// Offers the Jetson archives, behind the flag `jetson`.
    pub jetson: bool,
    /// What the GPU and its driver must be.
    pub limits: Vec<Limit>,
    /// Variables for env.sh to set, each to a path below the package's prefix.
    pub env: IndexMap<EnvName, RelPath>,
}
