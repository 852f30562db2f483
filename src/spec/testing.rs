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
    /// The paths and devices that the tests may use outside Portage's build folder.
    pub sandbox: Sandbox,
    /// The packages that are needed only with USE=test.
    pub depend: Depends,
    /// The Catch2 3 binaries to run. Each key is a path in the build folder.
    catch2: IndexMap<RelPath, SuiteSettings>,
    /// The GoogleTest binaries to run. Each key is a path in the build folder.
    gtest: IndexMap<RelPath, SuiteSettings>,
    /// If this key is present, the CTest tests of the build folder run. The key needs no value.
    #[serde(deserialize_with = "present")]
    ctest: Option<SuiteSettings>,
    /// The folders or files to run pytest on. Each key is a path in the source folder.
    pytest: IndexMap<RelPath, SuiteSettings>,
    /// The tests that are bash scripts. Each key is the name of a test. A test passes if its script
    /// exits with status 0.
    commands: IndexMap<TestName, CommandOrText>,
    /// The files that upstream installs when the tests are built, and that the ebuild must remove again.
    pub uninstall: Vec<AbsPath>,
    /// The sets of USE flags to test this package with. They replace the sets in overlay.yaml.
    pub use_sets: Vec<UseChoice>,
}

/// Reads `ctest:` with no value as a request for CTest, in the same way as a binary's path with no value.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<SuiteSettings>, D::Error> {
    SuiteSettings::deserialize(deserializer).map(Some)
}

/// A test framework. The names are the same in the test runner and in the functions of gpu-test.eclass.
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
    /// Returns the framework's key below `test` in a spec.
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

/// One test suite, in a form that is the same for every framework.
#[derive(Debug)]
pub struct SuiteSpec<'a> {
    pub framework: Framework,
    /// The suite's path, or the name of a command. For CTest, the name is empty.
    pub name: &'a str,
    pub flag: Option<&'a UseFlag>,
    pub timeout: Option<Timeout>,
    pub jobs: Option<NonZeroU32>,
    pub skips: &'a [Skip],
    /// The bash script of a command. Other kinds of suite have no script.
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
    /// Checks whether the spec has no test suite, no sandbox settings and no dependencies for tests.
    pub fn is_empty(&self) -> bool {
        self.suites().is_empty() && self.sandbox.is_empty() && self.depend.sample.0.is_empty()
    }

    /// Lists the test suites that the spec names, in the order in which they run.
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
    /// The test suite runs only if this USE flag is on.
    #[serde(rename = "use")]
    flag: Option<UseFlag>,
    /// The time limit for each test. The default is 10m.
    timeout: Option<Timeout>,
    /// The number of tests that run on the GPU at the same time. The default is 1.
    jobs: Option<NonZeroU32>,
    /// The rules that skip some tests of this suite.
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
    /// The test's bash script, which fails at its first failing command. The script runs in an empty folder, or in a
    /// copy of the folder that `compile` left. FILESDIR and S are set.
    pub run: String,
    /// A bash script that builds what `run` needs. This script runs like `run`, but at the end of src_compile, where
    /// there is no GPU. If the script fails, the build dies.
    pub compile: Option<String>,
    /// The test runs only if this USE flag is on.
    #[serde(rename = "use")]
    pub flag: Option<UseFlag>,
    /// The time limit for the test. The default is 10m.
    pub timeout: Option<Timeout>,
    /// The rules that skip this test.
    #[serde(default)]
    pub skip: Vec<Skip>,
}

/// A skip rule. The rule skips its tests if all of its conditions are met.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all(deserialize = "kebab-case"))]
pub struct Skip {
    /// The exact names of the tests to skip. Leave this key out in a rule for a command.
    #[serde(default)]
    pub tests: Vec<TestName>,
    /// The reason why the tests are skipped.
    pub reason: Line,
    /// The rule applies only on these GPU architectures, such as 86, 80-89 or ">=90".
    #[serde(default)]
    pub sm: Vec<SmRange>,
    /// The rule does not apply on these GPU architectures.
    #[serde(default)]
    pub except_sm: Vec<SmRange>,
    /// The rule applies only on this CPU architecture.
    pub arch: Option<Arch>,
    /// The rule applies only to these versions of the package.
    pub version: Option<VersionRange>,
    /// The rule applies only if every one of these atoms is installed.
    #[serde(default)]
    pub installed: Vec<Atom>,
}

impl Skip {
    /// Checks whether the rule applies on every machine. The rule may still be limited to some versions of the package.
    pub fn holds_everywhere(&self) -> bool {
        self.sm.is_empty()
            && self.except_sm.is_empty()
            && self.arch.is_none()
            && self.installed.is_empty()
    }
}

/// The way in which a cell of the test matrix sets its USE flags.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum UseChoice {
    Default,
    Minimal,
    Maximal,
    /// The default flags with the listed changes, such as `samples -static-libs`.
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
