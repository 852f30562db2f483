//! `nvoverlay drop`.

use std::collections::BTreeMap;

use super::bump::{WriteArgs, finish};
use super::network::Batch;
use super::{Context, Exit, Outcome};
use crate::bump::Proposal;
use crate::gentoo::split_version;
use crate::text_type::join;

/// Remove versions
#[derive(clap::Args)]
#[command(after_help = "Example:\n  nvoverlay drop dev-libs/cudnn-9.14.0.64 --commit")]
pub struct Args {
    #[arg(value_name = "PKG-VERSION", required = true)]
    versions: Vec<String>,
    #[command(flatten)]
    writing: WriteArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> Outcome {
        let mut writer = self.writing.open(context)?;
        let mut locks = BTreeMap::new();
        for text in &self.versions {
            let no_version = || {
                Exit::Input.because(format!(
                    "`{text}` has no version; write it like dev-libs/foo-1.2"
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
