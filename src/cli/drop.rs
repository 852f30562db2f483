//! `nvoverlay drop`.

use std::collections::BTreeMap;

use super::bump::{WriteArgs, Writer, finish};
use super::network::Batch;
use super::{Context, Exit, Outcome};
use crate::bump::Proposal;
use crate::gentoo::split_version;
use crate::spec::Problems;
use crate::text_type::join;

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
    pub fn run(self, context: &Context) -> Outcome {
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
            let (owner, version) = (
                writer.workspace.project.package(name)?.lock_owner(),
                version.with_revision(0),
            );
            let old = &writer.workspace.locks[owner];
            if old.release(&version).is_none() {
                return Err(Exit::Input.because(format!(
                    "{name} has no version {version}; it has: {}",
                    join(old.versions(), ", ")
                )));
            }
            locks
                .entry(owner.clone())
                .or_insert_with(|| old.clone())
                .0
                .retain(|release| release.version != version);
        }

        let mut batch = Batch::new();
        for (owner, lock) in locks {
            batch.record(
                context,
                &owner,
                writer.write(
                    &owner,
                    Proposal {
                        lock,
                        notes: Vec::new(),
                    },
                ),
            );
        }
        finish(context, &batch)
    }
}

fn remove_packages(context: &Context, mut writer: Writer<'_>, names: &[String]) -> Outcome {
    let project = &writer.workspace.project;
    let names = Problems::all(
        names
            .iter()
            .map(|name| project.package(name).map(|file| file.name.clone())),
    )?;
    let mut batch = Batch::new();
    for name in &names {
        batch.record(context, name, writer.remove(name));
    }
    finish(context, &batch)
}
