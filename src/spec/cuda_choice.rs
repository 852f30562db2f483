//! The choice of CUDA releases for the test matrix.

use std::fmt;
use std::str::FromStr;

use crate::gentoo::{Version, VersionRange};
use crate::text_type::{Invalid, text_type};

/// One word of `--cuda`, or of `matrix.cuda`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CudaChoice {
    All,
    /// The oldest and newest CUDA releases. If ranges are chosen too, only the releases in those ranges count.
    Edges,
    Range(VersionRange),
}

impl CudaChoice {
    pub fn ranges(choices: &[Self]) -> impl Iterator<Item = &VersionRange> {
        choices.iter().filter_map(|choice| match choice {
            Self::Range(range) => Some(range),
            Self::All | Self::Edges => None,
        })
    }

    /// Checks whether the choices allow a release. If no choice is a range, they allow every release.
    pub fn allow(choices: &[Self], release: &Version) -> bool {
        choices.contains(&Self::All)
            || Self::ranges(choices).next().is_none()
            || Self::ranges(choices).any(|range| range.contains(release))
    }
}

impl FromStr for CudaChoice {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let help = "write all, edges, 12.9 for every 12.9.x, or a range such as \">=12.8 <13.2\"";
        match text.trim().to_ascii_lowercase().as_str() {
            "all" => Ok(Self::All),
            "edges" => Ok(Self::Edges),
            _ => text
                .parse()
                .map(Self::Range)
                .map_err(|_| Invalid::new(text, "a choice of CUDA releases", help)),
        }
    }
}

impl fmt::Display for CudaChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("all"),
            Self::Edges => f.write_str("edges"),
            Self::Range(range) => range.fmt(f),
        }
    }
}

text_type!(CudaChoice, ["string", "number"]);
