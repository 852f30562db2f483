//! Lists the held releases for a night's report, each with its latest failure, however old that failure is.

use std::path::Path;

use super::folder::Nights;
use crate::lock::Locks;
use crate::results::{
    Branch, CellResult, Held, HeldFailure, Night, ReleaseId, Run, RunStart, Verdict,
};
use crate::sys::fs;

/// A night keeps the logs of earlier failures in this folder, so that they outlast the night that wrote them.
const LOGS: &str = "holds";

pub struct HeldReleases<'a> {
    pub nights: &'a Nights,
    /// The name of the night that is being reported.
    pub tonight: &'a str,
    /// The latest earlier night that could list its holds.
    pub earlier: Option<&'a Run>,
}

impl HeldReleases<'_> {
    /// Lists the holds of these locks, still without their failures.
    pub fn list(&self, locks: &Locks, started: &str) -> Vec<Held> {
        let mut timeline = self.earlier.map(Run::timeline).unwrap_or_default();
        timeline.push(RunStart {
            time: started.to_owned(),
            night: Some(self.tonight.to_owned()),
        });
        let mut held = Vec::new();
        for (owner, lock) in locks {
            for hold in &lock.held {
                let release = ReleaseId {
                    package: owner.clone(),
                    version: hold.release.version.clone(),
                };
                let start = timeline
                    .iter()
                    .find(|it| it.night.as_ref() == Some(&hold.since));
                let before = self
                    .as_listed_earlier(&release)
                    .filter(|it| it.since == hold.since);
                held.push(Held {
                    release,
                    reason: hold.reason,
                    why: hold.why.clone(),
                    since: hold.since.clone(),
                    since_time: start
                        .map(|it| it.time.clone())
                        .or_else(|| before?.since_time.clone()),
                    findings: Vec::from_iter(hold.findings.iter().cloned()),
                    command: None,
                    branches: Vec::new(),
                    failure: None,
                });
            }
        }
        held
    }

    /// Lists the holds of the earlier night, for a night that has not read the locks.
    pub fn list_as_earlier(&self) -> Vec<Held> {
        let night = self.earlier.and_then(|run| run.night.as_ref());
        night.map(|it| it.held.clone()).unwrap_or_default()
    }

    pub fn as_listed_earlier(&self, release: &ReleaseId) -> Option<&Held> {
        self.earlier?.night.as_ref()?.hold_of(release)
    }

    /// Gives each hold its latest failure, and the command that repeats that failure. `cells` are tonight's.
    pub fn add_failures(&self, night: &mut Night, cells: &[CellResult]) {
        for held in &mut night.held {
            self.add_failure(held, cells, &night.review);
        }
    }

    fn add_failure(&self, held: &mut Held, cells: &[CellResult], review: &[Branch]) {
        if take_failure(held, self.tonight, cells) {
            let failed = held.failure.iter().map(|it| &cells[it.index].cell);
            let used = Vec::from_iter(failed.flat_map(ReleaseId::all_in));
            let is_needed = |branch: &&Branch| branch.releases.iter().any(|it| used.contains(it));
            held.branches =
                Vec::from_iter(review.iter().filter(is_needed).map(|it| it.name.clone()));
            return;
        }
        // If the lock has another explanation now, the earlier failure is no longer the reason for the hold.
        let Some(before) = self
            .as_listed_earlier(&held.release)
            .filter(|it| it.why == held.why)
        else {
            return;
        };
        (held.command, held.failure) = (before.command.clone(), before.failure.clone());
        held.branches = before.branches.clone();
        held.branches
            .retain(|name| review.iter().any(|it| it.name == *name));
        let mut source = self
            .earlier
            .and_then(|run| run.start().night)
            .unwrap_or_default();
        // An older nvoverlay recorded only the command, but the night that made the hold has the cell.
        if held.failure.is_none() && held.command.is_some() {
            source = held.since.clone();
            if let Ok(run) = Run::load(&self.nights.path(&source)) {
                take_failure(held, &source, &run.cells);
            }
        }
        if let Some(failure) = &mut held.failure {
            let kept = failure
                .logs
                .iter()
                .filter_map(|log| self.keep_log(&held.release, &source, log));
            failure.logs = kept.collect();
        }
    }

    /// Links a log of the night `source` into tonight's folder, and returns its path there. A log that someone has
    /// removed is left out.
    fn keep_log(&self, release: &ReleaseId, source: &str, log: &str) -> Option<String> {
        let kept = format!("{LOGS}/{release}/{}", Path::new(log).file_name()?.to_str()?);
        let from = self.nights.path(source).join(log);
        let to = self.nights.path(self.tonight).join(&kept);
        fs::create_dir(to.parent()?).ok()?;
        let is_there = to.exists()
            || std::fs::hard_link(&from, &to).is_ok()
            || std::fs::copy(&from, &to).is_ok();
        is_there.then_some(kept)
    }
}

/// Takes the hold's failure from the cells of a night. Returns whether one of the cells failed with the release.
fn take_failure(held: &mut Held, night: &str, cells: &[CellResult]) -> bool {
    let shows_it = |it: &CellResult| {
        it.verdict == Verdict::Failed && it.candidate.as_ref() == Some(&held.release)
    };
    let Some(index) = cells.iter().position(shows_it) else {
        return false;
    };
    let result = &cells[index];
    held.command = Some(result.narrowest_command());
    held.failure = Some(HeldFailure {
        night: night.to_owned(),
        cell: result.label(),
        index,
        error: result.whole_first_error(),
        logs: result.logs.clone(),
    });
    true
}
