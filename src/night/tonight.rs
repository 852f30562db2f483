//! The night that is running: the things that it must remember if it is killed, and its report.

use std::collections::BTreeSet;
use std::path::PathBuf;

use itertools::{Itertools, join};
use serde::{Deserialize, Serialize};

use super::NightError;
use super::choice::Choice;
use super::folder::Nights;
use super::held::HeldReleases;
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
    Branch, CellResult, Night, ReleaseId, Run, Trouble, TroubleKind, Verdict, Waiting, day,
};
use crate::sys::{At, FsError, fs};

/// This file is in a night's folder until the night has ended.
const CHECKPOINT: &str = "unfinished.json";

pub struct Tonight<'a> {
    pub(super) nights: Nights,
    pub(super) name: String,
    /// The folder that records the chosen container image and ::gentoo repository. A night that continues after a kill
    /// chooses them again, because days may have passed.
    pub(super) pin_folder: PathBuf,
    checkpoint: Checkpoint,
    baseline: Option<Run>,
    /// If the baseline stopped early and lists no holds, this is the latest night before it that does list its holds.
    last_with_holds: Option<Run>,
    /// The run is set once the gate has all the cells that it needs.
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

/// The things that cannot be worked out again once the night has committed.
#[derive(Serialize, Deserialize)]
struct Checkpoint {
    started: String,
    published_before: Option<BTreeSet<String>>,
    /// The cells that show why candidates were left out.
    evidence: Vec<CellResult>,
    /// The held releases that a person had locked again, and that have failed again.
    #[serde(default)]
    held_again: Vec<ReleaseId>,
}

impl<'a> Tonight<'a> {
    /// Begins a night, or continues the newest night if that was cut off. Until the night ends, its report says that
    /// it was cut off.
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
            last_with_holds: None,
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
        tonight.load_baseline()?;
        unfinished.started = tonight.checkpoint.started.clone();
        let mut night = Night {
            name: tonight.name.clone(),
            held: tonight.held_releases().list_as_earlier(),
            ..Night::default()
        };
        tonight.held_releases().add_failures(&mut night, &[]);
        unfinished.night = Some(night);
        tonight.nights.store(&tonight.name, &unfinished)?;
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
            Err(error) => {
                self.note_trouble("reading the results of the night before", error.into());
            }
        }
        let lists_holds =
            |run: &Run| run.complete || run.night.as_ref().is_some_and(|it| !it.held.is_empty());
        if !self.baseline.as_ref().is_some_and(lists_holds) {
            self.last_with_holds = self
                .nights
                .before_the_baseline(&self.name)
                .find(lists_holds);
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
        // A night that stopped before any test must not get the exit code of a night that only holds a release.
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

    /// Returns the machines to test on. A GPU that an earlier night had must still be there, unless the user names the
    /// GPUs. A broken machine still gets its cells, and each of those cells says what is wrong.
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
                    format!("no GPU of {}, which an earlier night had", missing.sm),
                    format!(
                        "If that GPU has been removed on purpose, run one night with --gpu {}.",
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

    /// Records the night's decision. A release that was held before the night was killed is not tested again, so the
    /// checkpoint keeps the cells that failed with that release.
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

    /// Makes the night's report. `locks` and `commit` come from the project, and are absent if it cannot be read.
    pub fn report(&mut self, locks: Option<&Locks>, commit: Option<String>) -> Run {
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
            let mut evidence = self.checkpoint.evidence.clone();
            evidence.retain(|it| {
                let is_the_same =
                    |own: &CellResult| own.cell == it.cell && own.verdict == it.verdict;
                it.candidate.is_some() || !run.cells.iter().any(is_the_same)
            });
            run.cells.extend(evidence);
        }
        let held_releases = self.held_releases();
        night.held = match locks {
            Some(locks) => held_releases.list(locks, &run.started),
            None => held_releases.list_as_earlier(),
        };
        // The lock keeps a release among its holds until a person has merged the release's branch.
        let offered = Vec::from_iter(night.review.iter().flat_map(|it| &it.releases));
        night.held.retain(|it| !offered.contains(&&it.release));
        run.night = Some(night.clone());
        crate::report::analyse(&mut run, self.baseline.as_ref());
        // The analysis decides which of a cell's errors comes first, so the failures are added after it.
        held_releases.add_failures(&mut night, &run.cells);
        let last_night = self.baseline.iter().filter_map(|it| it.night.clone());
        night.untold = last_night.clone().flat_map(|it| it.untold).collect();
        let older = self
            .nights
            .before_the_baseline(&self.name)
            .filter_map(|it| it.night);
        night.news = news(
            &run,
            &night,
            &self.checkpoint.held_again,
            self.baseline.as_ref(),
            last_night.chain(older),
        );
        run.night = Some(night);
        run
    }

    /// Notifies a person, if the night has news. The report is stored first, because the command may link to it.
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

    /// Fills in what was published and dropped. An ebuild that the night before could not push counts as tonight's.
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

    fn held_releases(&self) -> HeldReleases<'_> {
        HeldReleases {
            nights: &self.nights,
            tonight: &self.name,
            earlier: self.last_with_holds.as_ref().or(self.baseline.as_ref()),
        }
    }

    /// `bump --to` takes a hold out of its lock. If the release then fails again, its new hold gets the old date.
    pub(super) fn keep_the_dates_of_holds(&mut self, locks: &mut Locks) {
        for (owner, lock) in locks {
            for hold in lock.held.iter_mut().filter(|it| it.since == self.name) {
                let release = ReleaseId {
                    package: owner.clone(),
                    version: hold.release.version.clone(),
                };
                if let Some(before) = self.held_releases().as_listed_earlier(&release) {
                    hold.since = before.since.clone();
                    self.checkpoint.held_again.push(release);
                }
            }
        }
    }

    /// Stores the report of an interrupted night, and keeps the checkpoint so that the night can continue.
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
            held_again: Vec::new(),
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
