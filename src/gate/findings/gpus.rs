//! Findings about GPU code that a new version has lost.
//!
//! These findings come from reading the installed files, so a machine can check GPU architectures that it does not
//! have.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, join};

use super::libraries::stem;
use super::names::exact_listing;
use crate::cuda::{Compat, Limit, Sm, SmRange};
use crate::gentoo::Version;
use crate::inventory::{Binary, Inventory};
use crate::results::{Finding, FindingKind};

/// The spec's promise about a build: which GPUs the build runs on, and which Python requirements it need not meet.
pub struct Promise<'a> {
    pub version: Version,
    /// The spec's limits. The value is `None` for a hand-written version, which has no spec to set limits in.
    pub limits: Option<&'a [Limit]>,
    pub compat: &'a Compat,
    /// The CUDA release that the build is for.
    pub cuda: Option<&'a Version>,
    pub is_for_jetson: bool,
    /// The Python projects that the spec replaces with another dependency, or drops.
    pub replaced: Option<&'a BTreeSet<String>>,
}

impl Promise<'_> {
    fn major(&self) -> Option<u32> {
        self.cuda.and_then(Version::major)
    }

    fn gpus(&self) -> BTreeSet<Sm> {
        let mut gpus = self.compat.gpus();
        gpus.retain(|gpu| self.is_for_jetson || !gpu.is_embedded());
        gpus
    }

    fn covers(&self, gpu: Sm) -> bool {
        let toolkit = self.cuda.and_then(|release| self.compat.support(release));
        let limits = self
            .limits
            .into_iter()
            .flatten()
            .filter(|it| it.applies_to(self.major()));
        toolkit.is_none_or(|it| it.compiles_for(gpu))
            && limits.filter_map(|it| it.sm).all(|it| it.contains(gpu))
    }

    /// Returns the YAML of an override for the spec. The override promises the longest range of GPU architectures that
    /// has none of the `lost` ones.
    fn without(&self, lost: &BTreeSet<Sm>) -> Option<String> {
        let gpus = Vec::from_iter(self.gpus().into_iter().filter(|gpu| self.covers(*gpu)));
        let longest = gpus
            .split(|gpu| lost.contains(gpu))
            .max_by_key(|it| it.len())?;
        let (first, last) = (longest.first()?.number(), longest.last()?.number());
        let range = match gpus.ends_with(longest) {
            true => format!(">={first}"),
            false => format!("{first}-{last}"),
        };
        let limit = Limit {
            cuda: self.major(),
            sm: range.parse::<SmRange>().ok(),
            min_driver: None,
            max_driver: None,
        };
        // An override replaces the whole list of limits, so the existing limits are repeated.
        let limits = join(
            self.limits?.iter().chain([&limit]).map(Limit::in_yaml),
            ", ",
        );
        let version = &self.version;
        Some(format!(
            "overrides:\n  \">={version}\":\n    cuda:\n      limits: [{limits}]"
        ))
    }
}

fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Finds the file of the new build that replaces the file at `path`. The paths may differ, because both the folder and
/// the file name may contain the version.
fn successor<'a>(path: &str, new: &'a Inventory) -> Option<(&'a String, &'a Binary)> {
    let namesakes = new
        .binaries
        .iter()
        .filter(|it| stem(name(it.0)) == stem(name(path)));
    namesakes.min_by_key(|(other, _)| strsim::levenshtein(path, other))
}

pub fn lost_code(old: &Inventory, new: &Inventory, promise: &Promise<'_>) -> Vec<Finding> {
    let mut gpus = promise.gpus();
    // Two builds from source that were asked for different GPUs can be compared only on those that they share.
    if old.built_for != new.built_for {
        gpus.retain(|gpu| old.built_for.contains(gpu) && new.built_for.contains(gpu));
    }
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for (path, before) in old.binaries.iter().filter(|it| !it.1.gpu_code.is_empty()) {
        if let Some((path, after)) = successor(path, new) {
            let lost = gpus
                .iter()
                .filter(|gpu| before.runs_on(**gpu) && !after.runs_on(**gpu));
            for (is_promised, lost) in lost.copied().into_group_map_by(|gpu| promise.covers(*gpu)) {
                files
                    .entry((is_promised, lost))
                    .or_default()
                    .push(stem(name(path)));
            }
        }
    }

    let promised = files.keys().filter(|it| it.0).flat_map(|it| it.1.clone());
    let mut yaml = promise.without(&promised.collect());
    let finding = |((is_promised, lost), files): (&(bool, Vec<Sm>), &Vec<&str>)| {
        let mut text = format!(
            "there is no longer code for {} in {}",
            join(lost, ", "),
            exact_listing(files)
        );
        if *is_promised && promise.limits.is_some() {
            text += ", and the spec still promises it";
        }
        Finding {
            yaml: yaml.take_if(|_| *is_promised),
            ..Finding::new(FindingKind::GpuCode, *is_promised, text)
        }
    };
    files.iter().map(finding).collect()
}
