//! Whether a CUDA release, or a package built for it, runs on a GPU and its driver.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Sm, SmRange};
use crate::gentoo::Version;

/// As much of a GPU as planning needs. Without a driver version, driver limits are not applied.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Gpu {
    pub sm: Sm,
    pub driver: Option<Version>,
}

impl Gpu {
    /// Each kind once, in order.
    pub fn kinds<'a>(gpus: impl Iterator<Item = &'a Self>) -> Vec<Self> {
        BTreeSet::from_iter(gpus).into_iter().cloned().collect()
    }
}

/// `specs/compat.yaml`: what each CUDA release, such as 12.9, supports.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct Compat(BTreeMap<Version, Support>);

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all(deserialize = "kebab-case"))]
pub struct Support {
    /// The oldest driver that runs this release's native code.
    pub min_driver: Version,
    /// The driver that came with it. Older ones cannot load its PTX.
    pub ptx_driver: Version,
    /// The newest major version of gcc that nvcc accepts.
    pub gcc: u32,
    /// The newest major version of clang that nvcc accepts.
    pub clang: u32,
    /// The GPU architectures that it compiles for.
    pub sm: Vec<SmRange>,
    /// `bump` copied it from the release before, and nobody has confirmed it.
    #[serde(default)]
    pub provisional: bool,
}

/// A demand that a package makes of the GPU or the driver.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Limit {
    /// Applies only to the build for this CUDA major.
    pub cuda: Option<u32>,
    /// The GPU architectures that it runs on.
    pub sm: Option<SmRange>,
    /// The oldest driver that works.
    pub min_driver: Option<Version>,
    /// The newest driver that works. `510` includes every 510.x.
    pub max_driver: Option<Version>,
}

/// A driver given by its branch alone, such as `580`, stands for the newest of that branch.
fn at_least(driver: &Version, floor: &Version) -> bool {
    driver >= floor || floor.starts_with(driver)
}

impl Compat {
    pub fn support(&self, toolkit: &Version) -> Option<&Support> {
        self.0.get(&toolkit.cut(2))
    }

    /// What to say of a toolkit that has no row.
    pub fn unknown(toolkit: &Version) -> String {
        format!("compat.yaml does not know CUDA {}", toolkit.cut(2))
    }

    /// The row of the release before `toolkit`'s, within its major.
    pub fn before(&self, toolkit: &Version) -> Option<(&Version, &Support)> {
        let earlier = self.0.range(..toolkit.cut(2)).next_back();
        earlier.filter(|(release, _)| release.major() == toolkit.major())
    }

    pub fn provisional(&self) -> impl Iterator<Item = &Version> {
        self.0
            .iter()
            .filter(|(_, support)| support.provisional)
            .map(|(release, _)| release)
    }

    /// Why `toolkit` cannot run on `gpu`, if it cannot.
    pub fn obstacle(&self, toolkit: &Version, gpu: &Gpu) -> Option<String> {
        let release = toolkit.cut(2);
        let Some(support) = self.support(toolkit) else {
            return Some(Self::unknown(toolkit));
        };
        let targets = |support: &Support| support.sm.iter().any(|range| range.contains(gpu.sm));
        if !targets(support) {
            let mut others = self
                .0
                .iter()
                .filter(|(_, support)| targets(support))
                .map(|(release, _)| release);
            let advice = match (others.clone().next(), others.next_back()) {
                (_, Some(last)) if *last < release => format!("{last} is the last toolkit for it"),
                (Some(first), _) => format!("{first} is the first toolkit for it"),
                _ => "no toolkit in compat.yaml does".to_owned(),
            };
            return Some(format!(
                "CUDA {release} does not support {}: {advice}",
                gpu.sm
            ));
        }
        let driver = gpu
            .driver
            .as_ref()
            .filter(|driver| !at_least(driver, &support.min_driver))?;
        Some(format!(
            "CUDA {release} needs driver {} or newer, not {driver}",
            support.min_driver
        ))
    }

    /// What does not work although `toolkit` runs on `gpu`.
    pub fn caveat(&self, toolkit: &Version, gpu: &Gpu) -> Option<String> {
        let needed = &self.support(toolkit)?.ptx_driver;
        let driver = gpu
            .driver
            .as_ref()
            .filter(|driver| !at_least(driver, needed))?;
        Some(format!(
            "native code only: CUDA {}'s PTX will not load on driver {driver}; it needs {needed}",
            toolkit.cut(2)
        ))
    }
}

impl Limit {
    pub fn applies_to(&self, major: Option<u32>) -> bool {
        self.cuda.is_none() || self.cuda == major
    }

    /// What `gpu` lacks, if anything, for the build for CUDA `major`.
    pub fn unmet(&self, major: Option<u32>, gpu: &Gpu) -> Option<String> {
        if !self.applies_to(major) {
            return None;
        }
        if let Some(range) = self.sm.filter(|range| !range.contains(gpu.sm)) {
            return Some(format!("needs {}, not {}", range.in_words(), gpu.sm));
        }
        let driver = gpu.driver.as_ref()?;
        let build = self
            .cuda
            .map(|major| format!(" for CUDA {major}"))
            .unwrap_or_default();
        match (&self.min_driver, &self.max_driver) {
            (Some(min), _) if !at_least(driver, min) => {
                Some(format!("needs driver {min} or newer{build}, not {driver}"))
            }
            (_, Some(max)) if driver > max && !driver.starts_with(max) => {
                Some(format!("needs driver {max} or older{build}, not {driver}"))
            }
            _ => None,
        }
    }
}
