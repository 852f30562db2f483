//! The published branch, which gets HEAD if the night's cells prove all of it that the branch lacks.

use std::path::Path;

use itertools::join;
use serde::{Deserialize, Serialize};

use super::NightError;
use super::assessment::{Assessment, assess};
use super::folder::Nights;
use super::tonight::Tonight;
use super::variant::Variant;
use crate::gate::{self, Applicant};
use crate::gentoo::{Atom, Digest};
use crate::git::Repo;
use crate::plan::Catalog;
use crate::project::{Workspace, committed_overlay};
use crate::results::{CellResult, Run, Verdict};
use crate::sys::fs;

/// The report has all the cells.
const MAX_OBJECTIONS: usize = 10;
/// In the folder of nights.
const NOTE: &str = "published.json";

pub struct Branch<'a> {
    pub repo: &'a Repo,
    pub name: &'a str,
}

/// What the branch has.
pub struct Published {
    pub catalog: Catalog,
    /// Of each of its ebuilds, as their cells have them.
    inputs: Vec<Digest>,
}

/// An ebuild's inputs can be worked out only while it is locked, so they are noted for the time after a drop.
#[derive(Serialize, Deserialize)]
struct Note {
    commit: Option<String>,
    inputs: Vec<Digest>,
}

impl Branch<'_> {
    pub(super) fn read(&self, head: &Variant, nights: &Nights) -> Result<Published, NightError> {
        let catalog = Catalog::new(&self.repo.published(self.name)?, &head.ebuilds()?);
        let commit = self.repo.published_commit(self.name)?;
        let note = match fs::read_json::<Note>(&nights.path(NOTE)) {
            Ok(note) if note.commit == commit => note,
            _ => Note {
                commit,
                inputs: catalog.all().map(|listed| catalog.inputs(listed)).collect(),
            },
        };
        fs::write_json(&nights.path(NOTE), &note)?;
        let inputs = note.inputs;
        Ok(Published { catalog, inputs })
    }

    /// It goes by what is committed, and takes nothing on trust from the night's earlier steps.
    pub(super) fn publish(
        &self,
        root: &Path,
        run: &Run,
        waivers: &[Atom],
        tonight: &mut Tonight,
    ) -> Result<(), NightError> {
        let mut head = Variant::new(Workspace::load(root)?)?;
        head.workspace.fit_to_publish(&head.update)?;
        let committed = committed_overlay(self.repo, &head.update)?;
        let catalog = Catalog::new(&committed, &head.ebuilds()?);
        head.catalog = catalog;
        let published = self.read(&head, &tonight.nights)?;

        let applicants = head.applicants(&published.catalog, waivers)?;
        let before = published.results(&applicants, run, &tonight.nights)?;
        let assessment = assess(&applicants, run, &before);
        if !assessment.objections.is_empty() {
            return Err(NightError::Unproven(refusal(&assessment, &published)));
        }
        let waived = assessment.waived.iter().map(gate::waiver_trailer);
        let failing = assessment.still_failing.iter();
        let trailers = waived.chain(failing.map(|version| format!("Still-failing: {version}")));
        let folder = head.update.location.folder();
        self.repo
            .publish(folder, self.name, &Vec::from_iter(trailers))?;
        tonight.left_published(&self.read(&head, &tonight.nights)?.catalog);
        Ok(())
    }
}

impl Published {
    /// What the kept nights know of it, oldest first. That matters only where a cell has failed.
    fn results(
        &self,
        applicants: &[Applicant],
        run: &Run,
        nights: &Nights,
    ) -> Result<Vec<CellResult>, NightError> {
        let mut failed = run.cells.iter().filter(|it| it.verdict == Verdict::Failed);
        if !failed.any(|result| applicants.iter().any(|it| gate::ran_on_inputs(result, it))) {
            return Ok(Vec::new());
        }
        Ok(nights.results_of_all_tries(|result| {
            let inputs = result.provenance.inputs.as_ref();
            result.verdict.is_judged() && inputs.is_some_and(|it| self.inputs.contains(it))
        })?)
    }
}

fn refusal(assessment: &Assessment, published: &Published) -> String {
    let objections = assessment.objections.iter().take(MAX_OBJECTIONS);
    let advice = if published.inputs.is_empty() {
        "The branch is new, so every version needs proof. To start from the overlay as it is, run `nvoverlay publish` once."
    } else {
        "Mend, mask or drop what fails, and name what cannot be tested here with --waive."
    };
    format!(
        "not published, because what is committed lacks proof:\n  {}\n{advice}",
        join(objections, "\n  ")
    )
}
