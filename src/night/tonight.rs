//! The night under way: what it must remember if it is killed, and its report.

use std::collections::BTreeSet;
use std::path::PathBuf;

use itertools::{Itertools, join};
use serde::{Deserialize, Serialize};

use super::NightError;
use super::choice::Choice;
use super::folder::Nights;
use super::news::news;
use super::notice::Notifier;
use crate::bump::PassedOver;
use crate::cuda::{Gpu, Sm};
use crate::execute::{Fleet, HostError, new_pin_folder};
use crate::gentoo::split_version;
use crate::lock::Locks;
use crate::plan::{Catalog, Links};
use crate::render;
use crate::results::{
    Branch, CellResult, Held, Night, ReleaseId, Run, Trouble, TroubleKind, Verdict, Waiting, day,
};
use crate::sys::{At, FsError, fs};

/// In the folder of a night that has not ended.
const CHECKPOINT: &str = "unfinished.json";

pub struct Tonight<'a> {
    pub(super) nights: Nights,
    pub(super) name: String,
    /// A night that goes on after a kill chooses its image and tree anew, since days may have passed.
    pub(super) pin_folder: PathBuf,
    checkpoint: Checkpoint,
    baseline: Option<Run>,
    /// The night has this once the gate has all the cells that it needs.
    pub(super) run: Option<Run>,
    pub(super) waiting: Vec<Waiting>,
    pub(super) branches: Vec<Branch>,
    passed_over: Vec<PassedOver>,
    published_after: Option<BTreeSet<String>>,
    pub(super) has_failed_to_push: bool,
    has_stopped: bool,
    troubles: Vec<Trouble>,
    explain: &'a dyn Fn(NightError) -> Trouble,
}

/// What cannot be worked out again once the night has committed.
#[derive(Serialize, Deserialize)]
struct Checkpoint {
    started: String,
    published_before: Option<BTreeSet<String>>,
    /// The cells that speak against candidates.
    evidence: Vec<CellResult>,
}

impl<'a> Tonight<'a> {
    /// Goes on with the newest night if that was cut off. Until it ends, its report says that it was.
    pub fn begin(
        mut nights: Nights,
        explain: &'a dyn Fn(NightError) -> Trouble,
    ) -> Result<Self, NightError> {
        let mut unfinished = Run::starting_now(Vec::new());
        let cut_off = nights
            .newest()
            .filter(|name| Checkpoint::load(&nights, name).is_some())
            .cloned();
        let name = cut_off.unwrap_or_else(|| nights.add(day(&unfinished.started)));
        let checkpoint = Checkpoint::load(&nights, &name)
            .unwrap_or_else(|| Checkpoint::new(&unfinished.started));
        let mut tonight = Self {
            pin_folder: new_pin_folder(&nights.path(&name)),
            nights,
            name,
            checkpoint,
            baseline: None,
            run: None,
            waiting: Vec::new(),
            branches: Vec::new(),
            passed_over: Vec::new(),
            published_after: None,
            has_failed_to_push: false,
            has_stopped: false,
            troubles: Vec::new(),
            explain,
        };
        tonight.save()?;
        unfinished.started = tonight.checkpoint.started.clone();
        unfinished.night = Some(Night {
            name: tonight.name.clone(),
            ..Night::default()
        });
        tonight.nights.store(&tonight.name, &unfinished)?;
        tonight.load_baseline()?;
        Ok(tonight)
    }

    fn load_baseline(&mut self) -> Result<(), FsError> {
        let Some(name) = self.nights.before(&self.name) else {
            return Ok(());
        };
        match Run::load(&self.nights.path(name)) {
            Ok(run) => {
                self.nights.relink(name, &run)?;
                self.baseline = Some(run);
            }
            Err(error) => self.note_trouble("the night before", error.into()),
        }
        Ok(())
    }

    /// Notes an error that does not end the night. The subject is a package or a step.
    pub fn note_trouble(&mut self, subject: &str, error: NightError) {
        let mut trouble = (self.explain)(error);
        trouble.message = format!("{subject}: {}", trouble.message);
        if !self.troubles.contains(&trouble) {
            self.troubles.push(trouble);
        }
    }

    pub(super) fn note_failed_pulls(&mut self, failures: Vec<HostError>) {
        for failure in failures {
            self.note_trouble("pulling", failure.into());
        }
    }

    /// Notes the error that has ended the night.
    pub fn stop(&mut self, error: NightError) {
        self.has_stopped = true;
        let mut trouble = (self.explain)(error);
        // A night that never came to test must not exit as one does that only holds a release.
        if self.run.is_none() && trouble.kind == TroubleKind::Finding {
            trouble.kind = TroubleKind::Input;
        }
        self.troubles.insert(0, trouble);
    }

    pub fn known_links(&self) -> Links {
        Run::links(&self.baseline)
    }

    pub fn folder(&self) -> PathBuf {
        self.nights.path(&self.name)
    }

    /// A GPU that an earlier night had must still be there, unless the user names the GPUs.
    /// A broken machine still gets its cells, and each of them says what is wrong.
    pub fn expected_fleet(&self, found: Result<Fleet, HostError>, named: &[Sm]) -> Fleet {
        let mut expected = self
            .nights
            .last_known_gpus(&self.name, self.baseline.as_ref());
        let error = match found {
            Ok(fleet @ Fleet::Here(_)) if named.is_empty() => {
                let present = fleet.gpus();
                let is_missing = |gpu: &&Gpu| present.iter().all(|it| it.sm != gpu.sm);
                let Some(missing) = expected.iter().find(is_missing) else {
                    return fleet;
                };
                let sms = present.iter().map(|gpu| gpu.sm.number()).dedup();
                HostError::new(
                    format!("no GPU of {}, which the night before had", missing.sm),
                    format!(
                        "If it has gone for good, run one night with --gpu {}.",
                        join(sms, ",")
                    ),
                )
            }
            Ok(fleet) => return fleet,
            Err(error) => error,
        };
        if expected.is_empty() {
            expected.extend(named.iter().copied().map(Gpu::with_any_driver));
        }
        Fleet::Broken(expected.into_iter().collect(), error)
    }

    fn save(&self) -> Result<(), FsError> {
        fs::write_json(&self.folder().join(CHECKPOINT), &self.checkpoint)
    }

    pub(super) fn found_published(&mut self, published: &Catalog) -> Result<(), FsError> {
        self.checkpoint
            .published_before
            .get_or_insert_with(|| versions(published));
        self.save()
    }

    pub(super) fn left_published(&mut self, published: &Catalog) {
        self.published_after = Some(versions(published));
    }

    /// A release that was held before the night was killed is not tried again, so its evidence stays.
    pub(super) fn decided(&mut self, run: Run, choice: &mut Choice) -> Result<(), FsError> {
        for (owner, error) in std::mem::take(&mut choice.errors) {
            self.note_trouble(&owner, error.into());
        }
        let (locks, evidence) = (choice.next.locks(), &choice.evidence);
        let is_held = |it: &ReleaseId| {
            locks
                .get(&it.package)
                .is_some_and(|lock| lock.hold(&it.version).is_some())
        };
        self.checkpoint.evidence.retain(|old| {
            old.candidate.as_ref().is_some_and(is_held)
                && evidence.iter().all(|new| new.candidate != old.candidate)
        });
        self.checkpoint.evidence.extend(evidence.clone());
        self.run = Some(run);
        self.waiting = choice.waiting.clone();
        self.passed_over = choice.passed_over.clone();
        self.published_after = None;
        self.has_failed_to_push = false;
        self.save()
    }

    /// `locks` and `commit` are the project's, as far as they can be read.
    pub fn report(&mut self, locks: &Locks, commit: Option<String>) -> Run {
        let mut night = Night {
            name: self.name.clone(),
            review: std::mem::take(&mut self.branches),
            waiting: std::mem::take(&mut self.waiting),
            passed_over: std::mem::take(&mut self.passed_over),
            troubles: std::mem::take(&mut self.troubles),
            stopped: self.has_stopped,
            ..Night::default()
        };
        self.list_what_is_published(&mut night);

        let mut run = self
            .run
            .take()
            .unwrap_or_else(|| Run::starting_now(Vec::new()));
        run.started = self.checkpoint.started.clone();
        for result in &mut run.cells {
            result.provenance.overlay_commit = commit.clone();
            if result.verdict == Verdict::Failed {
                let releases = ReleaseId::all_in(&result.cell);
                result.cleared = releases
                    .filter(|it| is_among(it, &night.published) || is_among(it, &night.unpushed))
                    .collect();
            }
        }
        if run.complete {
            run.cells.extend(self.checkpoint.evidence.clone());
        }
        crate::report::analyse(&mut run, self.baseline.as_ref());
        night.held = self.held(locks, &run);
        // The lock keeps a release among its holds until a person has merged the release's branch.
        let offered = Vec::from_iter(night.review.iter().flat_map(|it| &it.releases));
        night.held.retain(|it| !offered.contains(&&it.release));
        let last_night = self.baseline.iter().filter_map(|it| it.night.clone());
        night.untold = last_night.clone().flat_map(|it| it.untold).collect();
        let older = self
            .nights
            .before_the_baseline(&self.name)
            .filter_map(|it| it.night);
        night.news = news(
            &run,
            &night,
            self.baseline.as_ref(),
            last_night.chain(older),
        );
        run.night = Some(night);
        run
    }

    /// Tells a person about the night, if it has news. The report is stored first, since the command may link to it.
    pub fn notify(&mut self, notifier: &Notifier<'_>, run: &mut Run) -> Result<(), FsError> {
        let Some(night) = run
            .night
            .as_mut()
            .filter(|it| !it.news.is_empty() || !it.untold.is_empty())
        else {
            return Ok(());
        };
        night.news = night
            .untold
            .drain(..)
            .chain(night.news.drain(..))
            .unique()
            .collect();
        self.nights.store(&self.name, run)?;
        if let (Err(error), Some(night)) = (notifier.tell_of(run), &mut run.night) {
            self.note_trouble("--notify", error);
            night.troubles.append(&mut self.troubles);
            night.untold = night.news.clone();
        }
        Ok(())
    }

    /// What the night before could not push counts as tonight's.
    fn list_what_is_published(&self, night: &mut Night) {
        let last_night = self.baseline.iter().filter_map(|run| run.night.as_ref());
        let unpushed = BTreeSet::from_iter(last_night.flat_map(|night| night.unpushed.clone()));
        let Some(before) = &self.checkpoint.published_before else {
            night.unpushed.extend(unpushed);
            return;
        };
        let after = self.published_after.as_ref().unwrap_or(before);
        let gained = Vec::from_iter(after - &(before - &unpushed));
        if self.has_failed_to_push || self.has_stopped {
            night.unpushed = gained;
        } else {
            night.published = gained;
            night.dropped = Vec::from_iter(before - after);
        }
    }

    fn held(&self, locks: &Locks, run: &Run) -> Vec<Held> {
        let mut held = Vec::new();
        for (owner, lock) in locks {
            for hold in &lock.held {
                let release = ReleaseId {
                    package: owner.clone(),
                    version: hold.release.version.clone(),
                };
                held.push(Held {
                    command: self.command_for(&release, run),
                    release,
                    reason: hold.reason,
                    why: hold.why.clone(),
                    since: hold.since.clone(),
                });
            }
        }
        held
    }

    /// The lock does not keep it, since it has this machine's paths and variables.
    fn command_for(&self, release: &ReleaseId, run: &Run) -> Option<String> {
        let shows_it = |it: &&CellResult| {
            it.verdict == Verdict::Failed && it.candidate.as_ref() == Some(release)
        };
        if let Some(result) = run.cells.iter().find(shows_it) {
            return Some(result.narrowest_command());
        }
        let earlier = &self.baseline.as_ref()?.night.as_ref()?.held;
        earlier
            .iter()
            .find(|held| held.release == *release)?
            .command
            .clone()
    }

    /// For a night that is to go on.
    pub fn pause(&self, run: &Run) -> Result<(), FsError> {
        self.nights.store(&self.name, run)
    }

    pub fn end(mut self, run: &Run, nights_to_keep: usize) -> Result<(), FsError> {
        self.nights.keep_only(nights_to_keep)?;
        self.nights.store(&self.name, run)?;
        let checkpoint = self.folder().join(CHECKPOINT);
        std::fs::remove_file(&checkpoint).at(&checkpoint)
    }
}

impl Checkpoint {
    fn load(nights: &Nights, name: &str) -> Option<Self> {
        fs::read_json(&nights.path(name).join(CHECKPOINT)).ok()
    }

    fn new(started: &str) -> Self {
        Self {
            started: started.to_owned(),
            published_before: None,
            evidence: Vec::new(),
        }
    }
}

fn versions(catalog: &Catalog) -> BTreeSet<String> {
    let own = catalog
        .all()
        .filter(|listed| !render::is_built_in(&listed.path));
    own.map(ToString::to_string).collect()
}

fn is_among(release: &ReleaseId, ebuilds: &[String]) -> bool {
    let mut ebuilds = ebuilds.iter().filter_map(|ebuild| split_version(ebuild));
    ebuilds.any(|(package, version)| {
        *package == *release.package && version.with_revision(0) == release.version
    })
}
