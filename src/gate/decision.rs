//! The gate's decision, which `nightly` and `publish --require` share.
//!
//! Start reading the gate at [`decide`]. That function asks four questions, in this order:
//!
//! 1. Can every version that could be installed still be installed? `plan::Offer` answers.
//! 2. Is every failure an old failure, or chance? `excuse.rs` answers.
//! 3. Does every changed version have a passing result? `proof.rs` answers.
//! 4. Is what a new version installs acceptable, and does the update test pass? `installs.rs` answers.
//!
//! Each "no" becomes an [`Objection`], which is a reason not to publish.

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

/// A refusal lists at most this many reasons.
const MAX_LISTED: usize = 20;

/// The gate's decision about a change. The change may be published if `objections` is empty.
#[derive(Debug, Default)]
pub struct Decision {
    pub objections: Vec<Objection>,
    /// The versions that pass the gate only because they have a waiver.
    pub waived: BTreeSet<String>,
    /// The versions that pass the gate although they fail, because they had the same failures before.
    pub still_failing: BTreeSet<String>,
    /// The findings of each new version that has any.
    pub findings: Vec<Findings>,
    /// The versions that a finding holds, and that are in no lock. Only a waiver can accept their findings.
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

/// Decides whether the overlay `after` may be published in place of the overlay `before`.
pub fn decide(
    before: &Snapshot,
    after: &Snapshot,
    evidence: &Evidence<'_>,
    waivers: &[Atom],
) -> Decision {
    let mut gate = Gate::new(before, after, evidence, waivers);
    let applicants = Applicant::all(&gate.changed, &after.catalog, waivers);
    // Most consumers have already been tested against their new dependencies, so the matrix is made only when needed.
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
        // Accepted findings are recorded in a lock. For a version that is in no lock, a waiver accepts them instead.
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

/// Lists the reasons not to publish that the existing results give. Cells that have not run yet are ignored.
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

    /// Checks that every version which could be installed still can. If all versions of a dependency are removed, the
    /// gate accepts that, because a person has chosen to leave the package to another repository.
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

    /// Checks the version's failures. Returns true if none of its cells gives a reason not to publish.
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

    /// Checks whether a consumer from another repository can be ignored, because none of its cells can even be built.
    ///
    /// Such a consumer says nothing about the change, unless the change has removed something that the consumer needs.
    /// Once a result has shown what the consumer needs, `keep_all_installable` checks for that case.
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

    /// Records a reason not to publish the first of `versions`, unless any of `versions` has a waiver.
    fn object_unless_waived(&mut self, versions: &[&Listed], lack: Lack) {
        match versions.iter().find(|it| it.matches_any(self.waivers)) {
            Some(waived) => drop(self.decision.waived.insert(waived.to_string())),
            None => self.object(versions[0], Reason::Lack(lack)),
        }
    }

    /// Looks for a consumer's cell in which this version failed to build. A version with no passing result of its own
    /// may have failed in that way, and no waiver covers such a failure.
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
    /// Returns the trailer lines for the message of the published commit.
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
        f.write_str("not published, because the change does not pass the gate:")?;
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
                "\nTo get the missing comparisons and update tests, run `nvoverlay test --changed-since` with the name of the published branch.",
            )?;
        }
        if any(|it| it.want.is_some() && it.result().is_some()) {
            f.write_str(
                "\nA failure may be an old one, or chance. To find out, run `nvoverlay test --changed-since` with the name of the published branch.",
            )?;
        }
        if any(|it| !it.is_regression()) {
            f.write_str(
                "\nTest the versions that have no passing result. If a version cannot be tested here, use --waive ATOM.",
            )?;
        }
        for findings in self.objections.iter().filter_map(Objection::findings) {
            write!(f, "\n{findings}\n{}", findings.advice().unwrap_or_default())?;
        }
        for name in &self.unlocked {
            write!(
                f,
                "\n{name} is in no lock, so its findings can be accepted only with `--waive ={name}`."
            )?;
        }
        if any(|it| it.is_regression() && it.findings().is_none()) {
            f.write_str("\nNo waiver covers a broken version. Fix, mask or drop that version.")?;
        }
        Ok(())
    }
}
