//! A package's tests, and the rules that skip some of them.

use std::fmt;
use std::str::FromStr;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::text::AbsPath;
use super::{Depends, Line, RelPath, Sandbox, Timeout};
use crate::catch2::TestName;
use crate::cuda::SmRange;
use crate::gentoo::{Arch, Atom, FlagTest, UseFlag, VersionRange};
use crate::text_type::{Invalid, join, text_type};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct Testing {
    pub sandbox: Sandbox,
    /// Needed only with USE=test.
    pub depend: Depends,
    /// Catch2 3 binaries, by their path in the build folder.
    pub catch2: IndexMap<RelPath, Catch2Binary>,
    /// Tests that are bash, by name. One passes if its script exits with 0.
    pub commands: IndexMap<TestName, CommandOrText>,
    /// Files that upstream installs when the tests are built, and that we do not want.
    pub uninstall: Vec<AbsPath>,
    /// The USE sets to test, in place of the overlay's.
    pub use_sets: Vec<UseChoice>,
}

impl Testing {
    pub fn is_empty(&self) -> bool {
        self.catch2.is_empty() && self.commands.is_empty()
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Catch2Binary {
    /// Only with this flag.
    #[serde(rename = "use")]
    pub flag: Option<UseFlag>,
    /// For one run of the binary. The default is 10m.
    pub timeout: Option<Timeout>,
    pub skip: Vec<Skip>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandOrText {
    /// Runs with `bash -e` in an empty folder. FILESDIR and S are set.
    pub run: String,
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
    /// Catch2 test cases, by exact name. A command's rule has none.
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
