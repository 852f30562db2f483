//! A package's tests, and the rules that skip some of them.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;

use indexmap::IndexMap;
use itertools::join;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::text::AbsPath;
use super::{Depends, Line, RelPath, Sandbox, TestName, Timeout};
use crate::cuda::SmRange;
use crate::gentoo::{Arch, Atom, FlagTest, UseFlag, VersionRange};
use crate::text_type::{Invalid, text_type};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct Testing {
    pub sandbox: Sandbox,
    /// Needed only with USE=test.
    pub depend: Depends,
    /// Catch2 3 binaries, by their path in the build folder.
    catch2: IndexMap<RelPath, SuiteSettings>,
    /// GoogleTest binaries, by their path in the build folder.
    gtest: IndexMap<RelPath, SuiteSettings>,
    /// The build folder's CTest tests.
    #[serde(deserialize_with = "present")]
    ctest: Option<SuiteSettings>,
    /// Folders or files for pytest, by their path in the source folder.
    pytest: IndexMap<RelPath, SuiteSettings>,
    /// Tests that are bash, by name. One passes if its script exits with 0.
    commands: IndexMap<TestName, CommandOrText>,
    /// Files that upstream installs when the tests are built, and that we do not want.
    pub uninstall: Vec<AbsPath>,
    /// The USE sets to test, in place of the overlay's.
    pub use_sets: Vec<UseChoice>,
}

/// `ctest:` with nothing after it asks for CTest, as a binary's path with nothing after it asks for that binary.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<SuiteSettings>, D::Error> {
    SuiteSettings::deserialize(deserializer).map(Some)
}

/// As the runner and the eclass's functions name them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Framework {
    Catch2,
    Gtest,
    Ctest,
    Pytest,
    Command,
}

impl Framework {
    /// Its key under `test`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Catch2 => "catch2",
            Self::Gtest => "gtest",
            Self::Ctest => "ctest",
            Self::Pytest => "pytest",
            Self::Command => "commands",
        }
    }
}

/// One suite of any framework.
#[derive(Debug)]
pub struct SuiteSpec<'a> {
    pub framework: Framework,
    /// A path, or a command's name. CTest's is empty.
    pub name: &'a str,
    pub flag: Option<&'a UseFlag>,
    pub timeout: Option<Timeout>,
    pub jobs: Option<NonZeroU32>,
    pub skips: &'a [Skip],
    /// A command's.
    pub script: Option<&'a str>,
    /// The bash that builds what a command runs.
    pub compile: Option<&'a str>,
}

impl SuiteSpec<'_> {
    pub const PLAIN_CTEST: SuiteSpec<'static> = SuiteSpec {
        framework: Framework::Ctest,
        name: "",
        flag: None,
        timeout: None,
        jobs: None,
        skips: &[],
        script: None,
        compile: None,
    };
}

impl Testing {
    /// Whether it says nothing of a test phase.
    pub fn is_empty(&self) -> bool {
        self.suites().is_empty() && self.sandbox.is_empty() && self.depend.sample.0.is_empty()
    }

    /// Those that it names, in the order that they run.
    pub(super) fn suites(&self) -> Vec<SuiteSpec<'_>> {
        let mut suites = Vec::new();
        for (framework, by_path) in [
            (Framework::Catch2, &self.catch2),
            (Framework::Gtest, &self.gtest),
            (Framework::Pytest, &self.pytest),
        ] {
            suites.extend(
                by_path
                    .iter()
                    .map(|(path, settings)| settings.suite(framework, path)),
            );
        }
        suites.extend(
            self.ctest
                .iter()
                .map(|settings| settings.suite(Framework::Ctest, "")),
        );
        suites.extend(self.commands.iter().map(|(name, command)| SuiteSpec {
            framework: Framework::Command,
            name,
            flag: command.flag.as_ref(),
            timeout: command.timeout,
            jobs: None,
            skips: &command.skip,
            script: Some(&command.run),
            compile: command.compile.as_deref(),
        }));
        suites
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
struct SuiteSettings {
    /// Only with this flag.
    #[serde(rename = "use")]
    flag: Option<UseFlag>,
    /// The time limit for each test. The default is 10m.
    timeout: Option<Timeout>,
    /// How many tests share the GPU at once. The default is 1.
    jobs: Option<NonZeroU32>,
    skip: Vec<Skip>,
}

impl SuiteSettings {
    fn suite<'a>(&'a self, framework: Framework, name: &'a str) -> SuiteSpec<'a> {
        SuiteSpec {
            framework,
            name,
            flag: self.flag.as_ref(),
            timeout: self.timeout,
            jobs: self.jobs,
            skips: &self.skip,
            script: None,
            compile: None,
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandOrText {
    /// Runs with `bash -e` in an empty folder, or in a copy of the one that `compile` left. FILESDIR and S are set.
    pub run: String,
    /// Runs in the same way at the end of src_compile, where there is no GPU. The build dies if it fails.
    pub compile: Option<String>,
    /// Only with this flag.
    #[serde(rename = "use")]
    pub flag: Option<UseFlag>,
    /// The default is 10m.
    pub timeout: Option<Timeout>,
    #[serde(default)]
    pub skip: Vec<Skip>,
}

/// Skips tests where all of its conditions hold.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all(deserialize = "kebab-case"))]
pub struct Skip {
    /// By exact name. A command's rule has none.
    #[serde(default)]
    pub tests: Vec<TestName>,
    pub reason: Line,
    /// On these GPU architectures: 86, 80-89, ">=90".
    #[serde(default)]
    pub sm: Vec<SmRange>,
    /// But not on these.
    #[serde(default)]
    pub except_sm: Vec<SmRange>,
    /// On this CPU architecture.
    pub arch: Option<Arch>,
    /// In these versions of the package.
    pub version: Option<VersionRange>,
    /// When each of these atoms is installed.
    #[serde(default)]
    pub installed: Vec<Atom>,
}

impl Skip {
    /// Whether the rule holds on every machine, in the versions that it covers.
    pub fn holds_everywhere(&self) -> bool {
        self.sm.is_empty()
            && self.except_sm.is_empty()
            && self.arch.is_none()
            && self.installed.is_empty()
    }
}

/// How a cell of the test matrix sets its flags.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum UseChoice {
    Default,
    Minimal,
    Maximal,
    /// The defaults with these changes, such as `samples -static-libs`.
    Listed(Vec<FlagTest>),
}

impl FromStr for UseChoice {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Ok(match text.to_ascii_lowercase().as_str() {
            "default" => Self::Default,
            "minimal" => Self::Minimal,
            "maximal" => Self::Maximal,
            _ => Self::Listed(
                text.split_whitespace()
                    .map(str::parse)
                    .collect::<Result<_, _>>()?,
            ),
        })
    }
}

impl fmt::Display for UseChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::Minimal => f.write_str("minimal"),
            Self::Maximal => f.write_str("maximal"),
            Self::Listed(changes) => {
                f.write_str(&join(changes.iter().map(FlagTest::as_setting), " "))
            }
        }
    }
}

text_type!(UseChoice);
