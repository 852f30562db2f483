//! The one decision that `nightly` and `publish --require` share.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fmt;

use itertools::Itertools;

use super::applicant::Applicant;
use super::evidence::Evidence;
use super::excuse::Comparison;
use super::inspection::accepted_findings;
use super::installs::Installs;
use super::objection::{Objection, Reason, Want};
use super::proof::{self, Lack};
use crate::gentoo::Atom;
use crate::plan::{Cell, Changed, Listed, Matrix, Offer};
use crate::project::Snapshot;
use crate::results::{Blame, Failure, Findings, Run};

/// A refusal lists no more objections than this.
const MAX_LISTED: usize = 20;

/// The change may be published if there is no objection.
#[derive(Debug, Default)]
pub struct Decision {
    pub objections: Vec<Objection>,
    /// The versions that only their waiver lets through.
    pub waived: BTreeSet<String>,
    /// The versions that are let through with the failures that they had before.
    pub still_failing: BTreeSet<String>,
    /// A new version is here if it differs from its predecessor in any way that is worth telling.
    pub findings: Vec<Findings>,
    /// Findings hold these versions, which no lock has.
    unlocked: BTreeSet<String>,
}

struct Gate<'a> {
    before: &'a Snapshot,
    after: &'a Snapshot,
    evidence: &'a Evidence<'a>,
    waivers: &'a [Atom],
    changed: Changed,
    decision: Decision,
}

/// Decides whether `after` may take the place of `before`.
pub fn decide(
    before: &Snapshot,
    after: &Snapshot,
    evidence: &Evidence<'_>,
    waivers: &[Atom],
) -> Decision {
    let mut gate = Gate::new(before, after, evidence, waivers);
    let applicants = Applicant::all(&gate.changed, &after.catalog, waivers);
    // Most pairs have been tested, so the planner is seldom needed.
    let ebuilds = OnceCell::new();
    let matrix = OnceCell::new();
    let must_pair = |consumer: &Listed, dependency: &Listed| {
        let project = &after.workspace.project;
        let specified = ebuilds.get_or_init(|| after.ebuilds());
        let new = || Matrix::new(project, specified, &[], &after.catalog, &evidence.links);
        matrix.get_or_init(new).must_pair(consumer, dependency)
    };

    gate.keep_all_installable();
    for applicant in &applicants {
        if gate.excuse_failures(applicant) {
            gate.ask_for_proof(applicant, &must_pair);
        }
    }
    let mut decision = gate.decision;
    let specified = || ebuilds.get_or_init(|| after.ebuilds()).as_slice();
    let installs = Installs::new(before, after, evidence, decision.objections.clone());
    for applicant in &applicants {
        let Some((findings, objections)) = installs.examine(applicant, specified) else {
            continue;
        };
        // Only a lock can record that findings are accepted, so without one a waiver must do that.
        let has_no_lock = accepted_findings(after, applicant.listed).is_none();
        for objection in objections {
            let can_be_waived =
                !objection.is_regression() || has_no_lock && objection.findings().is_some();
            if applicant.has_waiver && can_be_waived {
                decision.waived.insert(applicant.listed.to_string());
            } else {
                if can_be_waived && objection.is_regression() {
                    decision.unlocked.insert(applicant.listed.to_string());
                }
                decision.objections.push(objection);
            }
        }
        decision
            .findings
            .extend(Some(findings).filter(|it| !it.findings.is_empty()));
    }
    decision
}

/// Lists the objections that the results at hand give, and leaves out those about cells that have yet to run.
pub fn objections_so_far(
    before: &Snapshot,
    after: &Snapshot,
    evidence: &Evidence<'_>,
    waivers: &[Atom],
) -> Vec<Objection> {
    let mut gate = Gate::new(before, after, evidence, waivers);
    for applicant in &Applicant::all(&gate.changed, &after.catalog, waivers) {
        gate.excuse_failures(applicant);
    }
    gate.decision.objections
}

impl<'a> Gate<'a> {
    fn new(
        before: &'a Snapshot,
        after: &'a Snapshot,
        evidence: &'a Evidence<'a>,
        waivers: &'a [Atom],
    ) -> Self {
        Self {
            changed: after
                .catalog
                .changed_since(&before.catalog, &evidence.links),
            decision: Decision::default(),
            before,
            after,
            evidence,
            waivers,
        }
    }

    fn object(&mut self, listed: &Listed, reason: Reason) {
        let objection = Objection::new(listed, reason, None);
        self.decision.objections.push(objection);
    }

    /// A package that is removed whole was left to another repository by a person, so the gate accepts that.
    fn keep_all_installable(&mut self) {
        let after = &self.after.catalog;
        let changed = self.changed.keys().filter_map(|path| after.find(path));
        for listed in Vec::from_iter(changed.filter(|it| !it.masked)) {
            let stranded =
                Offer::all(after).strands(listed, &self.before.catalog, &self.evidence.links);
            if let Some((stranded, _)) = stranded
                && after.versions_of(&stranded.lacks).next().is_some()
            {
                self.object(listed, Reason::Stranded(stranded));
            }
        }
    }

    /// Returns whether none of the version's cells speaks against the change.
    fn excuse_failures(&mut self, applicant: &Applicant<'_>) -> bool {
        let comparison = Comparison {
            before: &self.before.catalog,
            after: &self.after.catalog,
            evidence: self.evidence,
        };
        let mut failures = comparison.failures(applicant);
        let name = applicant.listed.to_string();
        if failures.needs_its_waiver {
            self.decision.waived.insert(name.clone());
        }
        if failures.has_old_ones {
            self.decision.still_failing.insert(name);
        }
        let is_clear = failures.objections.is_empty();
        self.decision.objections.append(&mut failures.objections);
        is_clear
    }

    fn ask_for_proof(
        &mut self,
        applicant: &Applicant<'_>,
        must_pair: &dyn Fn(&Listed, &Listed) -> bool,
    ) {
        let listed = applicant.listed;
        let (before, after) = (&self.before.catalog, &self.after.catalog);
        let mut results = self.evidence.of(listed, after);
        results.retain(|(result, _)| result.verdict.is_judged());

        if let Some(lack) = proof::lack(applicant, &results, self.evidence) {
            let never_worked = |old: &Listed| before.uninstallable(old).is_some();
            if applicant.is_consumer() && before.find(&listed.path).is_some_and(never_worked) {
                return;
            }
            if listed.is_foreign() && self.is_unfit_anyway(listed, &lack) {
                return;
            }
            match self.failure_as_a_dependency(applicant) {
                Some(reason) => self.object(listed, reason),
                None => self.object_unless_waived(&[listed], lack),
            }
            return;
        }
        for new in after.new_releases(&self.changed) {
            let path = BTreeSet::from([new.path.clone()]);
            let is_ruled_out =
                |(_, run): &(_, &Run)| run.excluded.contains(&Cell::impossible_pair(listed, new));
            if !proof::was_built_against(applicant, &results, new)
                && after.may_pull_in(listed, &path, &self.evidence.links)
                && !results.iter().any(is_ruled_out)
                && must_pair(listed, new)
            {
                self.object_unless_waived(&[listed, new], Lack::NotBuiltAgainst(new.to_string()));
            }
        }
    }

    /// A consumer from another repository that no cell can even build says nothing about the change, unless the change
    /// has taken away what it needs. `keep_all_installable` sees to that once a result has shown what it needs.
    fn is_unfit_anyway(&self, listed: &Listed, lack: &Lack) -> bool {
        let Lack::Excluded(why) = lack else {
            return false;
        };
        let is_offered = |old: &&Listed| {
            self.after
                .catalog
                .find(&old.path)
                .is_some_and(|it| !it.masked)
        };
        let mut gone = self
            .before
            .catalog
            .all()
            .filter(|it| !it.masked && !is_offered(it));
        self.evidence.links.known_of(listed).is_some()
            || !gone.any(|it| why.contains(it.package.as_str()))
    }

    /// The objection is about the first of the versions, and a waiver for any of them covers it.
    fn object_unless_waived(&mut self, versions: &[&Listed], lack: Lack) {
        match versions.iter().find(|it| it.matches_any(self.waivers)) {
            Some(waived) => drop(self.decision.waived.insert(waived.to_string())),
            None => self.object(versions[0], Reason::Lack(lack)),
        }
    }

    /// A version with no proof of its own may have failed to build for a consumer, and no waiver covers that.
    fn failure_as_a_dependency(&self, applicant: &Applicant<'_>) -> Option<Reason> {
        let after = &self.after.catalog;
        let name = Some(applicant.listed.to_string());
        let blames_it = |it: &&Failure| it.blame == Some(Blame::Dependency) && it.package == name;
        let mut results = self.evidence.results().filter(|_| !applicant.is_consumer());
        results.find_map(|result| {
            let failure = result.failure.as_ref().filter(blames_it)?;
            let counts = result.is_conclusive() && result.is_current_in(after);
            let how = failure.in_one_line();
            counts.then(|| Reason::Failure(result.clone().into(), how))
        })
    }
}

impl Decision {
    /// Returns the lines that the published commit records.
    pub fn trailers(&self) -> Vec<String> {
        let waived = self.waived.iter().map(|it| format!("Waived: {it}"));
        let failing = self.still_failing.iter();
        waived
            .chain(failing.map(|it| format!("Still-failing: {it}")))
            .collect()
    }
}

impl fmt::Display for Decision {
    /// Explains a refusal.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("not published, because the gate has these objections:")?;
        let lines = Vec::from_iter(self.objections.iter().map(ToString::to_string).unique());
        for line in lines.iter().take(MAX_LISTED) {
            write!(f, "\n  {line}")?;
        }
        if let more @ 1.. = lines.len().saturating_sub(MAX_LISTED) {
            write!(f, "\n  and {more} more")?;
        }
        let any = |holds: fn(&Objection) -> bool| self.objections.iter().any(holds);
        if any(|it| matches!(it.want, Some(Want::Predecessor(..) | Want::Update(None)))) {
            f.write_str(
                "\n`nvoverlay test --changed-since BRANCH` makes the comparisons and the updates.",
            )?;
        }
        if any(|it| it.want.is_some() && it.result().is_some()) {
            f.write_str(
                "\nA failure may be an old one, or bad luck. `nvoverlay test --changed-since BRANCH` finds out.",
            )?;
        }
        if any(|it| !it.is_regression()) {
            f.write_str(
                "\nTest what lacks proof, or name what cannot be tested here with --waive ATOM.",
            )?;
        }
        for findings in self.objections.iter().filter_map(Objection::findings) {
            write!(f, "\n{findings}\n{}", findings.advice().unwrap_or_default())?;
        }
        for name in &self.unlocked {
            write!(
                f,
                "\nNo lock has {name}, so its findings can be accepted only with `--waive ={name}`."
            )?;
        }
        if any(|it| it.is_regression() && it.findings().is_none()) {
            f.write_str("\nNo waiver covers a version that is broken: mend, mask or drop it.")?;
        }
        Ok(())
    }
}
