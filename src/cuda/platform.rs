//! The systems that NVIDIA builds separate archives for.

use std::fmt;

use crate::gentoo::Arch;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Platform {
    Amd64,
    /// An arm64 server, which NVIDIA calls sbsa.
    Arm64,
    Jetson,
}

impl Platform {
    pub fn arch(self) -> Arch {
        if self == Self::Amd64 {
            Arch::Amd64
        } else {
            Arch::Arm64
        }
    }
}

impl From<Arch> for Platform {
    fn from(arch: Arch) -> Self {
        if arch == Arch::Amd64 {
            Self::Amd64
        } else {
            Self::Arm64
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}
