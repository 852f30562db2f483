//! Checks what users would get from a new version.
//!
//! `decision.rs` calls this module last, after it has checked the cells. The module asks `inspection.rs` how the
//! version differs from its predecessor, and asks `update.rs` whether the update test passes.

use std::collections::BTreeSet;

use super::applicant::Applicant;
use super::evidence::Evidence;
use super::inspection::{Inspection, Inspector};
use super::objection::{Objection, Reason};
use super::proof::Lack;
use super::update;
use crate::plan::{Catalog, Listed};
use crate::project::Snapshot;
use crate::resolve::Ebuild;
use crate::results::Findings;

pub struct Installs<'a> {
    before: &'a Catalog,
    after: &'a Catalog,
    evidence: &'a Evidence<'a>,
    inspector: Inspector<'a>,
    /// The reasons not to publish that the gate has already found, before it looks at what versions install.
    of_cells: Vec<Objection>,
}

impl<'a> Installs<'a> {
    pub fn new(
        before: &'a Snapshot,
        after: &'a Snapshot,
        evidence: &'a Evidence<'a>,
        of_cells: Vec<Objection>,
    ) -> Self {
        Self {
            before: &before.catalog,
            after: &after.catalog,
            inspector: Inspector::new(before, after, evidence),
            evidence,
            of_cells,
        }
    }

    /// Returns the version's findings, and the reasons not to publish it. Comparisons and update tests cost builds, so
    /// this returns `None` for a version that is not new, is known to fail, or has not been built.
    pub fn examine<'e>(
        &self,
        applicant: &Applicant<'_>,
        specified: impl FnOnce() -> &'e [Ebuild<'e>],
    ) -> Option<(Findings, Vec<Objection>)> {
        let listed = applicant.listed;
        let fails = || {
            self.of_cells
                .iter()
                .any(|it| it.path == listed.path && it.is_regression())
        };
        if !applicant.is_new_to_users(self.before) || fails() {
            return None;
        }
        let results = self
            .evidence
            .of(listed, self.after)
            .into_iter()
            .map(|it| it.0);
        let built = Vec::from_iter(results.filter(|it| it.has_installed()));
        built.first()?;
        let ebuild = specified().iter().find(|it| it.path() == listed.path);

        let Inspection {
            mut findings,
            gaps: mut objections,
        } = self.inspector.inspect(listed, ebuild, &built);
        if self.are_consumers_ready(listed) {
            match update::check(listed, self.before, self.after, self.evidence) {
                Ok(left_out) => findings.findings.extend(left_out),
                Err(objection) => objections.push(*objection),
            }
        }
        let held = || Objection::new(listed, Reason::Findings(findings.clone().into()), None);
        objections.extend(findings.hold().then(held));
        Some((findings, objections))
    }

    /// Checks whether the update test can start. That test takes its consumers from their cells, so those cells must
    /// have run, and must give no reason not to publish.
    fn are_consumers_ready(&self, listed: &Listed) -> bool {
        let path = BTreeSet::from([listed.path.clone()]);
        let is_in_the_way = |objection: &Objection| {
            let is_open = match &objection.reason {
                Reason::Lack(lack) => matches!(lack, Lack::Untested | Lack::HandWritten),
                _ => true,
            };
            let about = self.after.find(&objection.path);
            is_open
                && about.is_some_and(|it| self.after.may_pull_in(it, &path, &self.evidence.links))
        };
        !self.of_cells.iter().any(is_in_the_way)
    }
}
