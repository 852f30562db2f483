//! `nvoverlay drop`.

use std::collections::BTreeMap;

use itertools::join;

use super::network::Batch;
use super::writer::{WriteArgs, Writer, finish};
use super::{CommandResult, Context, Exit};
use crate::bump::{Proposal, committed_lock};
use crate::gentoo::{PackageName, split_version};
use crate::spec::{Problem, Problems, package_of};

/// Remove versions, or whole packages
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  nvoverlay drop dev-libs/cudnn-9.14.0.64 --commit\n  nvoverlay drop --all dev-util/nvbit"
)]
pub struct Args {
    #[arg(value_name = "PKG-VERSION", required = true)]
    versions: Vec<String>,
    /// Take names with no version, and remove each package whole, with its spec
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    writing: WriteArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let mut writer = self.writing.open(context)?;
        if self.all {
            return remove_packages(context, writer, &self.versions);
        }
        let mut locks = BTreeMap::new();
        for text in &self.versions {
            let no_version = || {
                Exit::Input.because(format!(
                    "`{text}` has no version; write it like dev-libs/foo-1.2, or remove the whole package with --all"
                ))
            };
            let (name, version) =
                split_version(text.trim_start_matches(['=', '~'])).ok_or_else(no_version)?;
            let package = writer.workspace.project.package(name)?;
            if package.kept.contains_key(&version) && version.has_revision()
                || package.kept_below(&version).next().is_some()
            {
                return Err(Exit::Input.because(format!(
                    "{text} is one of several revisions, and `drop` removes them all; leave the revision out to do that"
                )));
            }
            let owner = package.lock_owner();
            let version = version.with_revision(0);
            let old = &writer.workspace.locks[owner];
            // A run that was killed may have got as far as the lock.
            let is_in_head = |head| committed_lock(&head, owner).release(&version).is_some();
            if old.release(&version).is_none() && !writer.head().is_some_and(is_in_head) {
                return Err(Exit::Input.because(format!(
                    "{name} has no version {version}; it has: {}",
                    join(old.versions(), ", ")
                )));
            }
            locks
                .entry(owner.clone())
                .or_insert_with(|| old.clone())
                .releases
                .retain(|release| release.version != version);
        }

        let mut batch = Batch::new();
        for (owner, lock) in locks {
            let proposal = Proposal {
                lock,
                ..Proposal::default()
            };
            batch.record(context, &owner, writer.write(&owner, proposal));
        }
        finish(context, &batch)
    }
}

fn remove_packages(context: &Context, mut writer: Writer<'_>, names: &[String]) -> CommandResult {
    let names = Problems::all(names.iter().map(|name| to_remove(&writer, name)))?;
    let mut batch = Batch::new();
    for name in &names {
        batch.record(context, name, writer.remove(name));
    }
    finish(context, &batch)
}

/// A run that was killed may have got as far as removing the spec.
fn to_remove(writer: &Writer<'_>, name: &str) -> Result<PackageName, Problem> {
    let problem = match writer.workspace.project.package(name) {
        Ok(file) => return Ok(file.name.clone()),
        Err(problem) => problem,
    };
    let specs = writer
        .head()
        .and_then(|head| head.folder("specs").ok())
        .unwrap_or_default();
    let mut committed = specs
        .keys()
        .filter_map(|path| package_of(&format!("specs/{path}")));
    let is_gone = |known: &PackageName| !writer.workspace.project.packages.contains_key(known);
    let found =
        committed.find(|known| (known.as_str() == name || known.name() == name) && is_gone(known));
    found.ok_or(problem)
}
