//! The platforms and CUDA major versions that a release can be installed for.

use std::collections::BTreeSet;
use std::fmt;

use super::archives::{archives, platforms};
use super::cuda_majors::CudaMajors;
use crate::cuda::Platform;
use crate::lock::Release;
use crate::spec::{Build, Settings, Spec};

/// A platform, or one CUDA major version on a platform.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub platform: Platform,
    pub cuda: Option<u32>,
}

/// Lists the targets that a release can be installed for. A masked version has no targets.
pub fn targets(release: &Release, spec: &Spec, settings: &Settings) -> BTreeSet<Target> {
    let archives = archives(release, spec, settings);
    let platforms = platforms(&archives, settings);
    let majors = CudaMajors::new(&platforms, &archives, spec, settings);
    let own_major = release
        .version
        .major()
        .filter(|_| matches!(spec.build, Build::Toolkit(_)));
    let mut targets = BTreeSet::new();
    for platform in platforms.into_iter().filter(|_| spec.mask.is_none()) {
        let majors = majors.on(platform).chain(own_major).map(Some);
        targets.extend(majors.chain([None]).map(|cuda| Target { platform, cuda }));
    }
    targets
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cuda {
            Some(major) => write!(f, "{} with CUDA {major}", self.platform),
            None => self.platform.fmt(f),
        }
    }
}
