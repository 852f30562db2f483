//! Makes a draft: the commits for one review branch, with the test results in the last commit's message.
//!
//! No branch points to a draft yet. `branches.rs` decides whether a branch is moved to the draft.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, join};

use super::Review;
use crate::gate::Decision;
use crate::gentoo::Digest;
use crate::git::{Oid, RELEASE_TRAILER, REVIEW_PREFIX, Repo};
use crate::night::NightError;
use crate::night::bench::Bench;
use crate::night::candidate::{Arrival, Candidate};
use crate::night::choice::Choice;
use crate::night::holds;
use crate::night::record::Record;
use crate::night::search::{Search, Set};
use crate::night::shown::shown;
use crate::overlay::{State, StateError};
use crate::plan::{Listed, UpdatePlan};
use crate::project::{ProjectError, Snapshot};
use crate::results::{CellResult, Findings, ReleaseId, visible};

/// This trailer has the digest of the build inputs that were tested.
pub const INPUTS_TRAILER: &str = "Tested-inputs";

pub struct Draft {
    pub name: String,
    pub tip: Oid,
    pub releases: Vec<ReleaseId>,
    pub inputs: Digest,
    pub findings: Vec<Findings>,
}

impl Review<'_> {
    /// Makes the draft for a group of candidates. The group must already have passed the gate.
    pub(super) fn draft(&self, search: &Search<'_, '_>, group: &Set) -> Result<Draft, NightError> {
        let members = Vec::from_iter(search.members(group));
        let releases = Vec::from_iter(members.iter().map(|it| it.name()));
        let owners = members.iter().map(|it| it.owner.clone()).dedup().collect();
        let choice = Choice::of(
            search.snapshot_on(self.main.locks().clone(), group)?,
            owners,
        );
        let decision = search.bench.decide(self.main, &choice.next);
        let inputs = holds::inputs(self.main, &choice.next);

        let mut paragraphs = evidence(search.bench, self.main, &choice.next, &releases);
        paragraphs.extend(exceptions(&decision));
        paragraphs.extend(how_to_refuse(&members));
        let mut trailers =
            Vec::from_iter(releases.iter().map(|it| format!("{RELEASE_TRAILER}: {it}")));
        trailers.push(format!("{INPUTS_TRAILER}: {inputs}"));
        let record = Record::new(
            self.main,
            &choice,
            &decision.findings,
            self.trailers.to_vec(),
        );
        Ok(Draft {
            name: format!("{REVIEW_PREFIX}{}", releases[0]),
            tip: self.commit(&record, &paragraphs.join("\n\n"), &trailers)?,
            findings: decision.findings,
            releases,
            inputs,
        })
    }

    /// Commits the record in a scratch checkout. The checkout has a state folder of its own, so that no later night
    /// finishes this record on the main branch.
    fn commit(
        &self,
        record: &Record,
        details: &str,
        trailers: &[String],
    ) -> Result<Oid, NightError> {
        let checkout = self.repo.check_out(&self.state.scratch().join("review"))?;
        let root = checkout.root();
        let state = State::acquire(&root).map_err(|error| match error {
            StateError::Fs(error) => error.into(),
            busy => ProjectError::NotReady(busy.to_string()),
        })?;
        let repo = Repo::open(&root)?;
        if record.commit(&root, &state, &repo)?.is_empty() {
            let why = "the new release changes nothing that could be committed";
            return Err(ProjectError::NotReady(why.to_owned()).into());
        }
        Ok(repo.seal(details, trailers)?)
    }
}

/// Returns three paragraphs of results: for the releases' own cells, for their consumers, and for the update tests.
fn evidence(
    bench: &Bench<'_>,
    main: &Snapshot,
    next: &Snapshot,
    releases: &[ReleaseId],
) -> Vec<String> {
    let (old, new) = (&main.catalog, &next.catalog);
    let changed = bench.changed(main, next);
    let touched = changed.keys().filter_map(|path| new.find(path));
    let is_released = |listed: &&Listed| {
        let owner = next.workspace.project.owner_of(&listed.package);
        let is_it = |it: &ReleaseId| it.package == *owner && it.version == listed.release();
        !listed.is_foreign() && releases.iter().any(is_it)
    };
    let (own, consumers): (Vec<_>, Vec<_>) = touched.partition(is_released);
    let update_to = |it: &&Listed| {
        Some(UpdatePlan::inputs(
            old,
            old.predecessor_of(it, new)?,
            new,
            it,
        ))
    };
    let updates = BTreeSet::from_iter(own.iter().filter_map(update_to));

    let ran_on = |all: &[&Listed], result: &CellResult| all.iter().any(|it| result.ran_on(it, new));
    let is_update = |it: &CellResult| {
        updates
            .iter()
            .any(|inputs| it.provenance.inputs.as_ref() == Some(inputs))
    };
    vec![
        cells(bench, "Cells", |it| ran_on(&own, it)),
        cells(bench, "Consumers", |it| ran_on(&consumers, it)),
        cells(bench, "Updates", is_update),
    ]
}

/// Lists the chosen results under a title. A cell that ran several times gets one line, as in the report.
fn cells(bench: &Bench<'_>, title: &str, is_meant: impl Fn(&CellResult) -> bool) -> String {
    let mut by_cell = BTreeMap::<_, Vec<_>>::new();
    for (planned, result) in bench.runs().filter(|it| is_meant(it.1)) {
        by_cell.entry(&planned.id).or_default().push(result);
    }
    let lines = by_cell
        .values()
        .filter_map(|runs| Some(line(&shown(runs)?.1)));
    match join(lines, "\n") {
        lines if lines.is_empty() => format!("{title}: none."),
        lines => format!("{title}:\n{lines}"),
    }
}

fn line(result: &CellResult) -> String {
    let mut text = format!("- {}", result.cell);
    let dependencies = result.cell.dependencies.iter();
    let with = join(
        dependencies.map(|(name, version)| format!("{name}-{version}")),
        ", ",
    );
    if !with.is_empty() {
        text += &format!(" with {with}");
    }
    text += &format!(": {}", result.verdict);
    if result.tests().next().is_some() {
        text += &format!(" ({})", result.tally());
    }
    visible(&text).into_owned()
}

/// Says what the gate has let through without a passing result.
fn exceptions(decision: &Decision) -> impl Iterator<Item = String> {
    let lists = [
        ("Waived, and so not tested", &decision.waived),
        ("Failing, as before this change", &decision.still_failing),
    ];
    let some = lists.into_iter().filter(|it| !it.1.is_empty());
    some.map(|(title, versions)| format!("{title}:\n- {}", join(versions, "\n- ")))
}

/// Returns the advice on how to refuse the releases. A release that only gains files is left out, because dropping that
/// version would take it away from users.
fn how_to_refuse(members: &[&Candidate]) -> Option<String> {
    let new = members.iter().filter(|it| it.arrival != Arrival::Amendment);
    let names = join(new.map(|it| it.name()), " ");
    (!names.is_empty()).then(|| {
        format!("To refuse this change permanently, run this command on the main branch:\n    nvoverlay drop --commit {names}")
    })
}
