//! Asks Portage in the container image about ebuilds that have no spec.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempDir;

use super::cache::{Cache, Inputs, KeptAnswers, Repositories, Repository};
use super::error::HostError;
use super::host::Host;
use super::portage::{JobFiles, scripts_digest};
use super::progress::Progress;
use super::setup::Setup;
use super::step::{Container, StepKind, Steps};
use super::transcript::Transcript;
use crate::gentoo::Digest;
use crate::plan::Question;
use crate::spec::Description;
use crate::sys::{At, Files, fs};

/// The time limit for reading all ebuilds. One ebuild takes under a second, but a large overlay has thousands.
const LIMIT: Duration = Duration::from_secs(3600);
/// The progress lines of `metadata.py` start with these words.
const PROGRESS: &[u8] = b"reading the ebuilds of ";

#[derive(Clone, Serialize, Deserialize)]
struct Answer {
    description: Description,
    /// The ebuild's entry in Portage's metadata cache. It stays valid when only the image or the profile changes.
    entry: Option<String>,
}

/// The record that `describe.py` writes for each atom.
#[derive(Deserialize)]
struct Reply {
    #[serde(flatten)]
    answer: Answer,
    /// The files that the answer depends on, or `None` if the script could not see what Portage read.
    inputs: Option<Inputs>,
}

/// Returns an answer for each question about this overlay, in the order of the questions. If every cached answer is
/// still valid, no container runs. `say` gets a line when Portage begins to read ebuilds, and then a line every few
/// seconds.
pub fn describe(
    setup: &Setup,
    overlay: &Files,
    questions: &[Question],
    say: &dyn Fn(String),
) -> Result<Vec<Description>, HostError> {
    if questions.is_empty() {
        return Ok(Vec::new());
    }
    let (host, _scratch) = host_for_a_copy(setup)?;
    let repositories = || Repositories::new(&host, Repository::Files(overlay));
    let mut now = repositories();
    let mut kept = Vec::new();
    let mut descriptions = Vec::new();
    for question in questions {
        let key = Digest::sha256(format!("describe {} {}", question.atom, scripts_digest()));
        let answers = KeptAnswers::<Answer>::load(Cache::new(&host.setup), key)?;
        descriptions.push(answers.current(&mut now).map(|it| it.description.clone()));
        kept.push(answers);
    }

    let open = Vec::from_iter((0..questions.len()).filter(|at| descriptions[*at].is_none()));
    if !open.is_empty() {
        setup.copy_overlay(overlay, &host.setup.overlay)?;
        let atoms = Vec::from_iter(open.iter().map(|at| questions[*at].atom.clone()));
        let entries = (questions.iter().zip(&kept))
            .filter_map(|(it, answers)| Some((&*it.atom, answers.newest()?.entry.as_deref()?)));
        let mut read = repositories().unchanged_since(SystemTime::now());
        let replies = ask(&host, &atoms, &entries.collect(), say)?;
        for (at, Reply { answer, inputs }) in open.into_iter().zip(replies) {
            descriptions[at] = Some(answer.description.clone());
            if let Some(inputs) = inputs {
                kept[at].keep(answer, inputs, &mut read)?;
            }
        }
    }
    Ok(descriptions.into_iter().flatten().collect())
}

/// Prepares a host whose overlay is a temporary folder, which the caller must fill. The folder is removed when the
/// returned `TempDir` is dropped.
pub(super) fn host_for_a_copy(setup: &Setup) -> Result<(Host, TempDir), HostError> {
    let temporary = std::env::temp_dir();
    let scratch = tempfile::tempdir_in(&temporary).at(&temporary)?;
    let host = Host::prepare(&Setup {
        overlay: scratch.path().join("overlay"),
        ..setup.clone()
    })?;
    Ok((host, scratch))
}

/// Runs `describe.py`. `entries` maps atoms to their metadata cache entries from earlier runs, and the script uses the
/// entries that are still valid.
fn ask(
    host: &Host,
    atoms: &[String],
    entries: &BTreeMap<&str, &str>,
    say: &dyn Fn(String),
) -> Result<Vec<Reply>, HostError> {
    let scratch = host.work_dir()?;
    let transcript = Transcript::at(scratch.path(), "describe");
    let show = |progress| match progress {
        Progress::Output(line) if line.starts_with(PROGRESS) => {
            say(String::from_utf8_lossy(line.trim_ascii_end()).into_owned());
        }
        _ => {}
    };
    let mut steps = Steps::new(host, transcript, String::new(), LIMIT, &show);
    let files = JobFiles::for_image(&host.setup)
        .set_list("atoms", atoms)
        .append("entries.json", &json!(entries).to_string());
    let done = steps.run(Container::new(StepKind::Describe, files, &[]));
    let done = done.map_err(|stop| steps.machine_fault(stop))?;
    Ok(fs::read_json(&done.out().join("described.json"))?)
}
