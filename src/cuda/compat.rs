//! Decides whether a CUDA release, or a package that is built for it, runs on a GPU and its driver.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Sm, SmRange};
use crate::gentoo::Version;

/// The facts about a GPU that planning needs. If the driver's version is not known, no limit on the driver applies.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Gpu {
    pub sm: Sm,
    pub driver: Option<Version>,
}

impl Gpu {
    /// Makes a GPU whose driver is not known, so that no limit on the driver applies.
    pub fn with_any_driver(sm: Sm) -> Self {
        Self { sm, driver: None }
    }

    /// Returns the GPUs in sorted order, without duplicates.
    pub fn kinds<'a>(gpus: impl Iterator<Item = &'a Self>) -> Vec<Self> {
        BTreeSet::from_iter(gpus).into_iter().cloned().collect()
    }
}

/// The file `specs/compat.yaml`, which lists the drivers, compilers and GPU architectures that each CUDA release
/// supports. Each key is a release, such as 12.9.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct Compat(BTreeMap<Version, Support>);

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all(deserialize = "kebab-case"))]
pub struct Support {
    /// The oldest driver that runs the GPU machine code which this release compiles.
    pub min_driver: Version,
    /// The driver that came with this release. Older drivers cannot load the release's PTX.
    pub ptx_driver: Version,
    /// The newest major version of gcc that nvcc accepts.
    pub gcc: u32,
    /// The newest major version of clang that nvcc accepts.
    pub clang: u32,
    /// The GPU architectures that this release compiles for.
    pub sm: Vec<SmRange>,
    /// If true, `bump` copied this row from the previous release, and no person has confirmed it yet.
    #[serde(default)]
    pub provisional: bool,
}

/// A limit that a package sets on the GPU or on the driver.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Limit {
    /// The limit applies only to the package's build for this CUDA major version.
    pub cuda: Option<u32>,
    /// The GPU architectures that the package runs on.
    pub sm: Option<SmRange>,
    /// The oldest driver that the package works with.
    pub min_driver: Option<Version>,
    /// The newest driver that the package works with. `510` includes every 510.x.
    pub max_driver: Option<Version>,
}

/// Checks whether `driver` is `floor` or newer. A bare branch, such as `580`, stands for the newest
/// driver of that branch.
fn at_least(driver: &Version, floor: &Version) -> bool {
    driver >= floor || floor.starts_with(driver)
}

impl Support {
    pub fn compiles_for(&self, sm: Sm) -> bool {
        self.sm.iter().any(|range| range.contains(sm))
    }
}

impl Compat {
    pub fn support(&self, toolkit: &Version) -> Option<&Support> {
        self.0.get(&toolkit.cut(2))
    }

    /// Lists every GPU architecture that a row names, either alone or as the end of a range.
    pub fn gpus(&self) -> BTreeSet<Sm> {
        let ranges = self.0.values().flat_map(|support| &support.sm);
        ranges.flat_map(|range| range.ends()).collect()
    }

    /// Returns the message about a CUDA toolkit that has no row.
    pub fn unknown(toolkit: &Version) -> String {
        format!("compat.yaml does not know CUDA {}", toolkit.cut(2))
    }

    /// Finds the row of the newest release that is older than `toolkit` and has the same major version.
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

    /// Returns the reason why `toolkit` cannot run on `gpu`, or `None` if it can run there.
    pub fn obstacle(&self, toolkit: &Version, gpu: &Gpu) -> Option<String> {
        let release = toolkit.cut(2);
        let Some(support) = self.support(toolkit) else {
            return Some(Self::unknown(toolkit));
        };
        if !support.compiles_for(gpu.sm) {
            let advice = self.advice(&release, gpu.sm);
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

    /// Says which toolkit to use for `sm`, when `release` does not compile for that GPU architecture.
    fn advice(&self, release: &Version, sm: Sm) -> String {
        let rows = self
            .0
            .iter()
            .filter(|(_, support)| support.compiles_for(sm));
        let releases: Vec<_> = rows.map(|(release, _)| release).collect();
        if let Some(&last) = releases.last()
            && last < release
        {
            return format!("{last} is the last toolkit for it");
        }
        match releases.first() {
            Some(first) => format!("{first} is the first toolkit for it"),
            None => "no toolkit in compat.yaml supports it".to_owned(),
        }
    }

    /// Returns a warning if `toolkit` runs on `gpu`, but the driver is too old to load the toolkit's PTX.
    pub fn caveat(&self, toolkit: &Version, gpu: &Gpu) -> Option<String> {
        let needed = &self.support(toolkit)?.ptx_driver;
        let driver = gpu
            .driver
            .as_ref()
            .filter(|driver| !at_least(driver, needed))?;
        Some(format!(
            "only GPU machine code runs: CUDA {}'s PTX will not load on driver {driver}; PTX needs driver {needed} or newer",
            toolkit.cut(2)
        ))
    }
}

impl Limit {
    pub fn applies_to(&self, major: Option<u32>) -> bool {
        self.cuda.is_none() || self.cuda == major
    }

    /// Writes the limit in the syntax of a spec.
    pub fn in_yaml(&self) -> String {
        let keys = [
            self.cuda.map(|major| format!("cuda: {major}")),
            self.sm.map(|range| format!("sm: {}", range.in_yaml())),
            self.min_driver
                .as_ref()
                .map(|it| format!("min-driver: {it}")),
            self.max_driver
                .as_ref()
                .map(|it| format!("max-driver: {it}")),
        ];
        format!("{{{}}}", itertools::join(keys.iter().flatten(), ", "))
    }

    /// Says what `gpu` lacks to run the build for CUDA `major`. Returns `None` if the limit is met or does not apply.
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
        if let Some(min) = &self.min_driver
            && !at_least(driver, min)
        {
            return Some(format!("needs driver {min} or newer{build}, not {driver}"));
        }
        if let Some(max) = &self.max_driver
            && driver > max
            && !driver.starts_with(max)
        {
            return Some(format!("needs driver {max} or older{build}, not {driver}"));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    fn compat() -> Compat {
        let row = |min: &str, ptx: &str, sm: &str| json!({ "min-driver": min, "ptx-driver": ptx, "gcc": 14, "clang": 19, "sm": [sm] });
        let rows = json!({
            "12.6": row("525.60", "560.28", "50-90"),
            "12.9": row("525.60", "575.51", "50-120"),
            "13.0": row("580.65", "580.65", "75-120"),
        });
        from_value(rows).unwrap()
    }

    fn version(text: &str) -> Version {
        text.parse().unwrap()
    }

    fn gpu(sm: &str, driver: Option<&str>) -> Gpu {
        Gpu {
            sm: sm.parse().unwrap(),
            driver: driver.map(version),
        }
    }

    #[test]
    fn an_obstacle_names_the_toolkit_or_driver_that_would_do() {
        for (toolkit, sm, driver, expected) in [
            ("13.0.2", "90", Some("580.65"), None),
            ("13.0.2", "90", Some("580"), None),
            ("13.0.2", "90", None, None),
            (
                "13.0.2",
                "90",
                Some("580.64"),
                Some("CUDA 13.0 needs driver 580.65 or newer, not 580.64"),
            ),
            (
                "13.0.2",
                "70",
                None,
                Some("CUDA 13.0 does not support sm_70: 12.9 is the last toolkit for it"),
            ),
            (
                "12.6.3",
                "120",
                None,
                Some("CUDA 12.6 does not support sm_120: 12.9 is the first toolkit for it"),
            ),
            (
                "12.6.3",
                "35",
                None,
                Some("CUDA 12.6 does not support sm_35: no toolkit in compat.yaml supports it"),
            ),
            (
                "12.7.0",
                "90",
                None,
                Some("compat.yaml does not know CUDA 12.7"),
            ),
        ] {
            let obstacle = compat().obstacle(&version(toolkit), &gpu(sm, driver));
            assert_eq!(obstacle.as_deref(), expected, "{toolkit} {sm} {driver:?}");
        }
    }

    #[test]
    fn a_driver_older_than_the_toolkits_own_loads_no_ptx() {
        for (driver, has_caveat) in [
            (Some("560.28"), true),
            (Some("575.51"), false),
            (None, false),
        ] {
            let caveat = compat().caveat(&version("12.9.1"), &gpu("90", driver));
            assert_eq!(caveat.is_some(), has_caveat, "{driver:?}");
        }
    }

    #[test]
    fn the_release_before_is_of_the_same_major() {
        let compat = compat();
        for (toolkit, expected) in [
            ("12.9.1", Some("12.6")),
            ("13.1.0", Some("13.0")),
            ("13.0.2", None),
            ("14.0.0", None),
        ] {
            let before = compat
                .before(&version(toolkit))
                .map(|(release, _)| release.to_string());
            assert_eq!(before.as_deref(), expected, "{toolkit}");
        }
    }

    #[test]
    fn a_limit_binds_its_own_major_and_includes_its_ends() {
        let limit = json!({ "cuda": 12, "sm": ">=70", "min-driver": "470", "max-driver": "510" });
        let limit: Limit = from_value(limit).unwrap();
        for (major, sm, driver, expected) in [
            (12, "70", "470", None),
            (12, "70", "510.108.03", None),
            (13, "60", "580", None),
            (
                12,
                "70",
                "465.19",
                Some("needs driver 470 or newer for CUDA 12, not 465.19"),
            ),
            (
                12,
                "70",
                "515.43",
                Some("needs driver 510 or older for CUDA 12, not 515.43"),
            ),
        ] {
            let unmet = limit.unmet(Some(major), &gpu(sm, Some(driver)));
            assert_eq!(unmet.as_deref(), expected, "{major} {sm} {driver}");
        }
        let unmet = limit.unmet(Some(12), &gpu("61", None)).unwrap();
        assert!(unmet.ends_with(", not sm_61"), "{unmet}");
    }
}
