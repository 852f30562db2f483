//! Everything that one build of a package needs from a GPU and its driver.

use super::Ebuild;
use crate::cuda::SmRange;
use crate::gentoo::Version;

pub struct Needs<'a> {
    /// The GPU architectures that the build runs on. A GPU must be in any one of these ranges.
    pub gpus: Vec<SmRange>,
    pub min_driver: Option<&'a Version>,
    pub max_driver: Option<&'a Version>,
}

impl Ebuild<'_> {
    /// Returns the needs of the ebuild's build for this CUDA major version.
    pub fn needs(&self, major: u32) -> Needs<'_> {
        let limits = self.spec.cuda.limits.iter();
        let limits = limits.filter(|limit| limit.applies_to(Some(major)));
        let mut gpus = self.support.map_or(vec![SmRange::ANY], |it| it.sm.clone());
        for allowed in limits.clone().filter_map(|limit| limit.sm) {
            gpus = Vec::from_iter(gpus.iter().filter_map(|range| range.within(allowed)));
        }
        let floors = limits.clone().filter_map(|limit| limit.min_driver.as_ref());
        Needs {
            gpus,
            min_driver: floors.chain(self.support.map(|it| &it.min_driver)).max(),
            max_driver: limits.filter_map(|limit| limit.max_driver.as_ref()).min(),
        }
    }
}
