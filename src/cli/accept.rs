//! `nvoverlay accept`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use itertools::join;
use serde_json::json;

use super::writer::WriteArgs;
use super::{CommandError, CommandResult, Context, Exit, terms};
use crate::bump::Proposal;
use crate::gentoo::{PackageName, Version, split_version};
use crate::lock::{HoldReason, Lock};
use crate::project::Workspace;
use crate::results::{Findings, Run};

const EXAMPLES: &str = "\
Examples:
  nvoverlay accept dev-libs/cudnn-9.11.0.98 --commit
  nvoverlay accept cudnn --results results";

/// Accept the findings that hold a release back, so that the release can be published
#[derive(clap::Args)]
#[command(after_help = terms::after_help(&[terms::FINDING, terms::HOLD, terms::LOCK], EXAMPLES))]
pub struct Args {
    /// The release, as PKG-VERSION. PKG alone is enough if findings hold only one release of the package
    #[arg(value_name = "ATOM")]
    release: String,
    /// Read the findings from this results folder [default: the hold in the lock, or else results/ in the project]
    #[arg(long, value_name = "DIR")]
    results: Option<PathBuf>,
    #[command(flatten)]
    writing: WriteArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let mut writer = self.writing.open(context)?;
        let text = self.release.trim_start_matches(['=', '~']);
        let (name, version) =
            split_version(text).map_or((text, None), |it| (it.0, Some(it.1.with_revision(0))));
        let owner = writer.workspace.project.package(name)?.lock_owner().clone();
        let mut lock = writer.workspace.locks[&owner].clone();

        let mut open = self.findings(context, &writer.workspace, &owner, &lock)?;
        open.retain(|(it, findings)| {
            !findings.is_empty() && version.as_ref().is_none_or(|named| named == it)
        });
        let (version, findings) = match &open[..] {
            [only] => only,
            [] => return Err(self.nothing_to_accept(&lock, version.as_ref())),
            several => {
                let versions = join(several.iter().map(|it| &it.0), " and ");
                return Err(Exit::Input.because(format!(
                    "findings hold {versions} of {owner}; name one version"
                )));
            }
        };
        if let Some(hold) = lock
            .hold(version)
            .filter(|it| it.reason != HoldReason::Findings)
        {
            let why = &hold.why;
            context.console.progress(format_args!(
                "note: {owner}-{version} stays held for another reason: {why}"
            ));
        }
        lock.accept(version, findings);
        let written = writer.write(
            &owner,
            Proposal {
                lock,
                ..Proposal::default()
            },
        )?;

        let result = json!({ "package": owner, "version": version, "accepted": findings, "commits": written.commits });
        context.console.result(&result, || {
            let commits = written
                .commits
                .iter()
                .map(|it| format!("\ncommit {:.12} {}", it.id, it.summary));
            format!(
                "{owner}-{version}: accepted\n  {}{}",
                join(findings, "\n  "),
                join(commits, "")
            )
        })?;
        Ok(Exit::Fine)
    }

    /// Lists each release of the lock, together with the findings that hold that release.
    fn findings(
        &self,
        context: &Context,
        workspace: &Workspace,
        owner: &PackageName,
        lock: &Lock,
    ) -> Result<Vec<(Version, BTreeSet<String>)>, CommandError> {
        let run = match &self.results {
            Some(folder) => Some(Run::load(folder)?),
            None => Run::load(&context.root.join("results")).ok(),
        };
        let reported = |version: &Version| {
            let all = run.iter().flat_map(|run| &run.findings);
            let own = all.filter(|it| {
                workspace.project.owner_of(&it.release.package) == owner
                    && it.release.version == *version
            });
            own.flat_map(Findings::holding).cloned().collect()
        };
        let findings = |version: &Version| match lock.hold(version) {
            Some(hold) if self.results.is_none() => hold.findings.clone(),
            _ => reported(version),
        };
        let versions = lock.locked_and_held().map(|it| &it.version);
        Ok(versions.map(|it| (it.clone(), findings(it))).collect())
    }

    fn nothing_to_accept(&self, lock: &Lock, version: Option<&Version>) -> CommandError {
        let mut holds = lock.held.iter();
        let release = &self.release;
        Exit::Input.because(match holds.find(|it| version.is_none_or(|named| *named == it.release.version)) {
            Some(hold) if hold.findings.is_empty() => {
                format!("{release} is held for a reason that is not a finding, so it cannot be accepted: {}", hold.why)
            }
            _ => format!("no finding holds {release}. If the release is new, run `nvoverlay test` on it first, or name a night's results folder with --results."),
        })
    }
}
