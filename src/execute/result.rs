//! A job and its judgement as one cell of the results.

use itertools::join;

use super::job::Job;
use super::repeat;
use crate::gentoo::Atom;
use crate::judge::Judgement;
use crate::results::{CellResult, Provenance, now};
use crate::sys::host_name;

impl Job {
    /// The judgement, with all that is known of the cell before it starts.
    pub fn result(&self, judgement: Judgement) -> CellResult {
        // An ebuild can set a filter of its own.
        let mut filters = Vec::from_iter(self.options.filters.iter().map(ToString::to_string));
        for filter in judgement.filters {
            if !filters.contains(&filter) {
                filters.push(filter);
            }
        }
        CellResult {
            cell: self.cell.clone(),
            verdict: judgement.verdict,
            failure: judgement.failure,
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
            notes: judgement.notes,
            logs: Vec::new(),
            inventory: Default::default(),
            suites: judgement.suites,
        }
    }

    /// Until Portage has resolved an ebuild of another repository, the plan is all that says what it takes from the overlay.
    fn planned_links(&self) -> Vec<Atom> {
        let dependencies = self
            .cell
            .dependencies
            .keys()
            .filter(|_| self.cell.repository.is_some());
        dependencies.flat_map(|name| name.parse()).collect()
    }
}
