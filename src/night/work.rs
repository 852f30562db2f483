//! The steps of a night, from the feeds to the published branch.

use std::collections::{BTreeMap, BTreeSet};

use super::NightError;
use super::bench::{Age, Bench};
use super::holds::Circumstances;
use super::intake::Intake;
use super::judging::{Judging, Ruling};
use super::publishing::Branch;
use super::record::Decision;
use super::search::{Set, search};
use super::standing::Standing;
use super::tonight::Tonight;
use super::variant::Variant;
use crate::execute::Fleet;
use crate::fetch::Downloader;
use crate::gentoo::PackageName;
use crate::git::Repo;
use crate::overlay::State;
use crate::plan::Catalog;
use crate::project::committed_overlay;
use crate::results::{Run, Verdict};

pub struct Work<'a> {
    /// As committed.
    pub head: Variant,
    pub repo: &'a Repo,
    pub state: &'a State,
    pub branch: &'a str,
    /// Of the locks to bump.
    pub owners: Vec<PackageName>,
    /// For each commit.
    pub trailers: Vec<String>,
    pub downloader: &'a Downloader<'a>,
    pub bench: Bench<'a>,
    pub say: &'a dyn Fn(String),
}

impl<'a> Work<'a> {
    pub fn run(mut self, tonight: &mut Tonight) -> Result<(), NightError> {
        committed_overlay(self.repo, &self.head.update)?;
        self.head.workspace.fit_to_publish(&self.head.update)?;
        let branch = Branch {
            repo: self.repo,
            name: self.branch,
        };
        let published = branch.read(&self.head, &tonight.nights)?.catalog;
        if self.repo.published_commit(self.branch)?.is_none() {
            (self.say)(format!(
                "note: there is no branch {} yet, so this night starts it",
                self.branch
            ));
        }
        tonight.found_published(&published)?;

        let mut standing = self.take_in(&published)?;
        let judged = self.judge(&mut standing, tonight);
        tonight.mishaps.append(&mut standing.intake.mishaps);
        tonight.passed_over = standing.intake.passed_over();
        judged?;

        let mut next = standing.next(&tonight.name)?;
        let run = self.test_whole(&next, &published)?;
        if self.has_a_broken_machine(&run) || standing.has_one_waiting() {
            standing.let_the_untestable_wait();
            next = standing.next(&tonight.name)?;
        }
        tonight.decided(
            &run,
            standing.evidence(),
            standing.waiting(),
            &next.workspace.locks,
        )?;

        self.trailers.insert(0, Decision::trailer(&tonight.name));
        let decision = Decision::new(&self.head, &next, standing.owners_in_order(), self.trailers);
        let root = &self.head.workspace.project.root;
        for commit in decision.commit(root, self.state, self.repo)? {
            (self.say)(format!("commit {:.12} {}", commit.id, commit.summary));
        }
        branch.publish(root, &run, &self.bench.coverage.waivers, tonight)
    }

    fn take_in(&self, published: &Catalog) -> Result<Standing<'a>, NightError> {
        let mut intake = Intake::new(&self.head, published, &self.owners, self.downloader)?;
        let mut locks = intake.base.workspace.locks.clone();
        for (owner, lock) in locks.iter_mut().filter(|it| self.owners.contains(it.0)) {
            if let Some(holds) = intake.read_feed(owner, &self.head.workspace.locks[owner]) {
                lock.held = holds;
            }
        }
        let circumstances = Circumstances::new(&self.bench.fleet.gpus(), &self.bench.coverage);
        let base = &intake.base;
        let hopeful = base.with_locks(base.locks_with(locks.clone(), &intake.candidates)?)?;
        intake.reopen_holds(&hopeful, &self.owners, &circumstances)?;
        Ok(Standing {
            intake,
            locks,
            accepted: Set::new(),
            rulings: BTreeMap::new(),
            circumstances,
        })
    }

    /// When a release is held, the one that it had superseded gets its turn.
    fn judge(&mut self, standing: &mut Standing<'_>, tonight: &Tonight) -> Result<(), NightError> {
        loop {
            let Intake {
                base, candidates, ..
            } = &standing.intake;
            let mut judging = Judging {
                base,
                candidates,
                bench: &mut self.bench,
                say: self.say,
                tried: BTreeSet::new(),
            };
            let open = standing.open();
            let rejected = search(&mut judging, &mut standing.accepted, &open)?;
            let ruling =
                |(place, objections)| (place, Ruling::new(&candidates[place], base, objections));
            standing.rulings = rejected.into_iter().map(ruling).collect();
            if !standing.take_in_more(&tonight.name, &self.owners)? {
                return Ok(());
            }
        }
    }

    /// What is asked for, and what must be proved. The candidates' cells are known by now.
    fn test_whole(&mut self, next: &Variant, published: &Catalog) -> Result<Run, NightError> {
        let coverage = &self.bench.coverage;
        let named = next
            .catalog
            .all()
            .filter(|listed| coverage.names(listed, next));
        let mut paths = BTreeSet::from_iter(named.map(|listed| listed.path.clone()));
        let applicants = next.applicants(published, &coverage.waivers)?;
        paths.extend(applicants.into_iter().map(|applicant| applicant.path));
        let planned = self.bench.plan(next, &paths)?;
        self.bench.test(next, &planned, Age::Any)
    }

    fn has_a_broken_machine(&self, run: &Run) -> bool {
        matches!(self.bench.fleet, Fleet::Broken(..)) || run.count(Verdict::Environment) > 0
    }
}
