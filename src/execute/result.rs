//! Combines a job and its verdict into the result of one cell.

use itertools::join;

use super::job::Job;
use super::repeat;
use crate::gentoo::Atom;
use crate::judge::CellVerdict;
use crate::results::{CellResult, Provenance, now};
use crate::sys::host_name;

impl Job {
    /// Makes the cell's result from its verdict and from everything that was known before the cell started.
    pub fn result(&self, decided: CellVerdict) -> CellResult {
        // An ebuild can set a filter of its own.
        let mut filters = Vec::from_iter(self.options.filters.iter().map(ToString::to_string));
        for filter in decided.filters {
            if !filters.contains(&filter) {
                filters.push(filter);
            }
        }
        CellResult {
            cell: self.cell.clone(),
            verdict: decided.verdict,
            failure: decided.failure,
            candidate: None,
            cleared: Vec::new(),
            history: Vec::new(),
            history_versions: Vec::new(),
            known_failures: Vec::new(),
            failing_since: None,
            seconds: 0.0,
            gpu_seconds: None,
            reused: false,
            finished: Some(now()),
            provenance: Provenance {
                overlay_commit: self.overlay_commit.clone(),
                overlay_digest: self.overlay_digest.clone(),
                ebuild: Some(self.build.target.version.clone()),
                inputs: Some(self.build.inputs.clone()),
                indirect: self.planned_links(),
                indirect_inputs: None,
                timed_out: false,
                engine: join(self.setup.engine, ""),
                image: self.setup.image.clone(),
                image_id: None,
                host: host_name(),
                gpu_name: None,
                driver: self.gpu.as_ref().and_then(|gpu| gpu.driver.clone()),
                rules_sm: self.options.rules_sm,
                filters,
                seed: self.options.seed,
                command: repeat::command(self),
                fingerprint: None,
            },
            notes: decided.notes,
            logs: Vec::new(),
            inventory: Default::default(),
            suites: decided.suites,
        }
    }

    /// Lists the overlay's packages that an ebuild from another repository depends on, according to the plan. Until
    /// Portage has resolved the ebuild, the plan is the only source for this.
    fn planned_links(&self) -> Vec<Atom> {
        let dependencies = self
            .cell
            .dependencies
            .keys()
            .filter(|_| self.cell.repository.is_some());
        dependencies.flat_map(|name| name.parse()).collect()
    }
}
