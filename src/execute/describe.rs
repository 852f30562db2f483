//! Asks the image's Portage about ebuilds that have no spec.

use std::time::Duration;

use serde_json::json;

use super::cache::{Cache, CacheEntry, Kind};
use super::error::HostError;
use super::fingerprint::tree_id;
use super::host::Host;
use super::portage::{JobFiles, scripts_digest};
use super::setup::Setup;
use super::step::{Container, StepKind, Steps};
use super::transcript::Transcript;
use crate::gentoo::Digest;
use crate::plan::Question;
use crate::spec::Description;
use crate::sys::{At, Files, FsError, fs};

const DESCRIBED: &str = "described.json";
/// An ebuild takes under a second, and a large overlay has thousands.
const LIMIT: Duration = Duration::from_secs(3600);

/// Returns an answer for each question about this overlay, in their order. With no question, no container runs.
pub fn describe(
    setup: &Setup,
    overlay: &Files,
    questions: &[Question],
) -> Result<Vec<Description>, HostError> {
    if questions.is_empty() {
        return Ok(Vec::new());
    }
    let temporary = std::env::temp_dir();
    let scratch = tempfile::tempdir_in(&temporary).at(&temporary)?;
    let host = Host::prepare(&Setup {
        overlay: scratch.path().join("overlay"),
        ..setup.clone()
    })?;
    let mut answers = Vec::new();
    for question in questions {
        let kept = entry(&host, question)?.data().join(DESCRIBED);
        answers.push(fs::read_json(&kept).ok());
    }
    let open = Vec::from_iter((0..questions.len()).filter(|at| answers[*at].is_none()));
    if !open.is_empty() {
        setup.copy_overlay(overlay, &host.setup.overlay)?;
    }
    let atoms = Vec::from_iter(open.iter().map(|at| questions[*at].atom.clone()));
    for (at, answer) in open.into_iter().zip(ask(&host, &atoms)?) {
        keep(&entry(&host, &questions[at])?, &answer)?;
        answers[at] = Some(answer);
    }
    Ok(answers.into_iter().flatten().collect())
}

fn entry(host: &Host, question: &Question) -> Result<CacheEntry, FsError> {
    let key = json!([
        scripts_digest(),
        host.image_id,
        tree_id(host),
        question.atom,
        question.inputs
    ]);
    Cache::new(&host.setup).open(Kind::Resolution, &Digest::sha256(key.to_string()))
}

fn keep(entry: &CacheEntry, answer: &Description) -> Result<(), HostError> {
    fs::write_json(&entry.data().join(DESCRIBED), answer)?;
    Ok(entry.seal_unsynced(fs::size_below(&entry.data()))?)
}

fn ask(host: &Host, atoms: &[String]) -> Result<Vec<Description>, HostError> {
    if atoms.is_empty() {
        return Ok(Vec::new());
    }
    let scratch = host.work_dir()?;
    let transcript = Transcript::at(scratch.path(), "describe");
    let mut steps = Steps::new(host, transcript, String::new(), LIMIT, &|_| {});
    let files = JobFiles::for_image(&host.setup).set_list("atoms", atoms);
    let done = steps.run(Container::new(StepKind::Describe, files, &[]));
    let done = done.map_err(|stop| steps.machine_fault(stop))?;
    Ok(fs::read_json(&done.out().join(DESCRIBED))?)
}
