//! Tries sets of candidates on the bench, and says what is to become of one that is not sound.

use std::collections::{BTreeMap, BTreeSet};

use itertools::join;

use super::NightError;
use super::assessment::{Objection, assess, counterpart};
use super::bench::{Age, Bench};
use super::candidate::{Arrival, Candidate};
use super::search::{Judge, Set};
use super::variant::Variant;
use crate::gate::{Applicant, Novelty};
use crate::lock::HoldReason;
use crate::plan::Planned;
use crate::results::{CellResult, Run, Verdict};
use crate::spec::PackageFile;
use crate::text_type::count;

pub struct Judging<'a, 'b> {
    pub base: &'a Variant,
    pub candidates: &'a [Candidate],
    pub bench: &'a mut Bench<'b>,
    pub say: &'a dyn Fn(String),
    /// The sets that have been announced.
    pub tried: BTreeSet<Set>,
}

/// Why a candidate is not published.
pub struct Ruling {
    /// With none, it waits for another night.
    pub hold: Option<HoldReason>,
    pub why: String,
    /// The cells that show it.
    pub evidence: Vec<CellResult>,
}

impl Judge for Judging<'_, '_> {
    type Rejection = Vec<Objection>;
    type Error = NightError;

    fn try_out(&mut self, set: &Set) -> Result<Option<Vec<Objection>>, NightError> {
        let candidates = set.iter().map(|place| &self.candidates[*place]);
        if self.tried.insert(set.clone()) {
            (self.say)(format!(
                "trying {}",
                join(candidates.clone().map(Candidate::name), ", ")
            ));
        }
        let variant = self.base.with_candidates(candidates)?;
        let applicants = variant.applicants(&self.base.catalog, &self.bench.coverage.waivers)?;
        let planned = self.plan(&variant, &applicants)?;
        let run = self.bench.test(&variant, &planned, Age::Any)?;
        let objections = assess(&applicants, &run, &self.controls(&run)?).objections;
        Ok((!objections.is_empty()).then_some(objections))
    }

    fn may_need(&self, one: usize, other: usize) -> bool {
        let one = &self.candidates[one];
        let other = &self.candidates[other];
        one.owner != other.owner && !one.touches.is_disjoint(&other.touches)
    }
}

impl Judging<'_, '_> {
    /// A cell takes the newest version of each dependency, and a new one that is not the newest needs its consumers too.
    fn plan(
        &self,
        variant: &Variant,
        applicants: &[Applicant],
    ) -> Result<Vec<Planned>, NightError> {
        let paths = applicants.iter().map(|it| it.path.clone()).collect();
        let mut planned = self.bench.plan(variant, &paths)?;
        let new = applicants.iter().filter(|it| it.novelty == Novelty::New);
        for listed in new.filter_map(|it| variant.catalog.find(&it.path)) {
            for more in self.bench.plan_against(variant, &paths, listed)? {
                if planned.iter().all(|known| known.id != more.id) {
                    planned.push(more);
                }
            }
        }
        Ok(planned)
    }

    /// The cells that failed, run again with the earlier versions. An old pass would not show that the machine is sound.
    fn controls(&mut self, run: &Run) -> Result<Vec<CellResult>, NightError> {
        let failed = run.cells.iter().filter(|it| it.verdict == Verdict::Failed);
        let failed = Vec::from_iter(failed.map(|result| &result.cell));
        let listed = self.base.catalog.all();
        let listed = listed.filter(|it| failed.iter().any(|cell| cell.package == it.package));
        let paths = listed.map(|listed| listed.path.clone()).collect();
        let mut earlier = self.bench.plan(self.base, &paths)?;
        earlier.retain(|planned| planned.cell.runnable);

        let controls = failed
            .iter()
            .filter_map(|cell| counterpart(cell, &earlier, |it| &it.cell));
        let controls = BTreeMap::from_iter(controls.map(|it| (&it.id, it.clone())));
        let controls = Vec::from_iter(controls.into_values());
        Ok(self.bench.test(self.base, &controls, Age::Tonight)?.cells)
    }
}

impl Ruling {
    /// One cell that is known to regress settles it, whatever else could not be tested.
    pub fn new(candidate: &Candidate, base: &Variant, mut objections: Vec<Objection>) -> Self {
        let is_own = |result: &CellResult| {
            let packages = &base.workspace.project.packages;
            let owner = packages
                .get(&result.cell.package)
                .map(PackageFile::lock_owner);
            owner == Some(&candidate.owner) && result.cell.version == candidate.release.version
        };
        let weight = |objection: &Objection| match objection {
            Objection::Regression(result) if is_own(result) => Weight::Failed,
            Objection::Regression(_) => Weight::BreaksConsumer,
            Objection::NotJudged(_) | Objection::Unproven(_) => Weight::Unknown,
            Objection::Untestable(_) => Weight::Untestable,
        };
        objections.sort_by_key(weight);
        let hold = match weight(&objections[0]) {
            _ if candidate.arrival == Arrival::Amendment => None,
            Weight::Failed => Some(HoldReason::Failed),
            Weight::BreaksConsumer => Some(HoldReason::BreaksConsumer),
            Weight::Unknown => None,
            Weight::Untestable => Some(HoldReason::Untestable),
        };

        let mut why = objections[0].to_string();
        let regressions = objections
            .iter()
            .filter(|it| matches!(it, Objection::Regression(_)));
        if let more @ 1.. = regressions.skip(1).count() {
            why += &format!(" (and {})", count(more, "more cell"));
        }
        let evidence = objections
            .into_iter()
            .filter_map(|objection| match objection {
                Objection::Regression(result) | Objection::NotJudged(result) => Some(CellResult {
                    candidate: Some(candidate.name()),
                    ..*result
                }),
                Objection::Unproven(_) | Objection::Untestable(_) => None,
            });
        Self {
            hold,
            why,
            evidence: evidence.collect(),
        }
    }
}

/// The heaviest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Failed,
    BreaksConsumer,
    Unknown,
    Untestable,
}
