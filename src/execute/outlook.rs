//! The size of a run, which is shown before the run starts.

use std::fmt;

use indicatif::HumanBytes;
use serde::Serialize;

use super::setup::Setup;
use super::sources::is_at_hand;
use crate::plan::{BuildPlan, Estimate, Planned};
use crate::text_type::count;

#[derive(Debug, Serialize)]
pub struct Outlook {
    builds: usize,
    cells: usize,
    excluded: usize,
    pub bytes: Estimate,
    #[serde(skip)]
    cache_size: u64,
}

impl Outlook {
    pub fn new(planned: &[Planned], setup: &Setup) -> Self {
        let runnable = Vec::from_iter(planned.iter().filter(|planned| planned.cell.runnable));
        let mut builds: Vec<&BuildPlan> = Vec::new();
        for Planned { build, .. } in &runnable {
            if !builds.contains(&build) {
                builds.push(build);
            }
        }
        Self {
            builds: builds.len(),
            cells: runnable.len(),
            excluded: planned.len() - runnable.len(),
            bytes: Estimate::new(&builds, |file| is_at_hand(setup, file)),
            cache_size: setup.cache_size,
        }
    }
}

impl fmt::Display for Outlook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cells = count(self.cells, "cell");
        let builds = count(self.builds, "build");
        write!(f, "{cells} to run, {} excluded; {builds}", self.excluded)?;
        let download = HumanBytes(self.bytes.download);
        let store = HumanBytes(self.bytes.store);
        write!(
            f,
            ", with {download} to download and about {store} to store"
        )?;
        if self.bytes.store > self.cache_size {
            write!(
                f,
                ", of which the cache keeps {}",
                HumanBytes(self.cache_size)
            )?;
        }
        Ok(())
    }
}
