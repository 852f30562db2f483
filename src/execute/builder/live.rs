//! Adds a live package's sources to its cache key, so that the package is built again when upstream changes.

use super::Builder;
use crate::execute::cache::{Cache, Kind};
use crate::execute::progress::Progress;
use crate::execute::step::{Container, StepKind, Steps, Stop};
use crate::gentoo::Digest;
use crate::plan::Member;
use crate::sys::fs;

/// The file in which `step.sh` writes a checksum of the sources that a live ebuild has unpacked.
const UNPACKED: &str = "unpacked";

impl Builder<'_> {
    /// Adds the sources of each live package to its key. The lowest package goes first, because the keys of all layers
    /// above it depend on its sources.
    pub(super) fn with_live_sources(mut self, steps: &mut Steps<'_>) -> Result<Self, Stop> {
        while let Some((height, member)) = self.lowest_unknown() {
            let sources = self.sources(member, height, steps)?;
            let atom = member.merge.atom();
            let merges = self.resolution.merges.iter_mut();
            for merge in merges.filter(|it| it.atom() == atom) {
                merge.digest = Digest::sha256(format!("{} {sources}", merge.digest));
                merge.follows_upstream = false;
            }
            self = Self::from_resolution(self.job, self.resolution, steps.host)?;
        }
        Ok(self)
    }

    /// Finds a package whose sources are not in its key yet, and counts the layers below it.
    fn lowest_unknown(&self) -> Option<(usize, &Member)> {
        let member = self.stack.members().find(|it| it.merge.follows_upstream)?;
        let layers = self.stack.layers.iter();
        let below = layers.take_while(|layer| layer.members.iter().all(|it| it.key != member.key));
        Some((below.count(), member))
    }

    /// Returns a digest of a live package's sources. A run asks each upstream only once.
    ///
    /// Only the ebuild knows where its sources are, so the ebuild fetches them. It runs on the layers below it, which
    /// provide tools such as git.
    fn sources(
        &self,
        member: &Member,
        height: usize,
        steps: &mut Steps<'_>,
    ) -> Result<Digest, Stop> {
        let merge = &member.merge;
        let name = Digest::sha256(format!(
            "{} {:?} {}",
            merge.atom(),
            merge.flags,
            merge.digest
        ));
        // Two builds must not fetch into one clone at the same time.
        let turn = Cache::shared(&self.job.setup).open(Kind::Resolution, &name)?;
        let _lock = turn.lock_for_making(|| {
            let waiting = format!("waiting for another fetch of {}", merge.cpv);
            (steps.progress)(Progress::Step(waiting));
        })?;
        let note = self.job.running().join(format!("live/{name:.24}"));
        if let Ok(sources) = fs::read_json(&note) {
            return Ok(sources);
        }

        let layers = self.lowest_layers(height, steps)?;
        steps.tell(format!("checking the upstream of {}", merge.cpv))?;
        let fetch = format!("unpack {} {}", merge.atom(), merge.path);
        let files = self.files.clone().with_proxy();
        let done = steps.run(Container {
            network: true,
            ..Container::new(
                StepKind::Fetch,
                files.set_list("fetches", &[fetch]),
                &layers.paths(),
            )
        })?;
        let sources = Digest::sha256(fs::read(&done.out().join(UNPACKED), 1)?);
        fs::write_json(&note, &sources)?;
        Ok(sources)
    }
}
