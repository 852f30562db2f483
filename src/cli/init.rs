//! `nvoverlay init`.

use std::path::PathBuf;

use serde_json::json;

use super::{CommandResult, Context, Exit};

use crate::project::{self, Start};

/// Start a project, with the built-in NVIDIA specs
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  nvoverlay init my-overlay\n  nvoverlay init my-overlay --empty\n  nvoverlay init /var/db/repos/mine --adopt"
)]
pub struct Args {
    /// The folder to make it in
    dir: PathBuf,
    /// Leave out the built-in packages
    #[arg(long)]
    empty: bool,
    /// Join the overlay that is in the folder, with no built-in package
    #[arg(long)]
    adopt: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let start = if self.adopt {
            Start::Adopted
        } else if self.empty {
            Start::Empty
        } else {
            Start::WithPackages
        };
        let files = project::start_project(&context.root.join(&self.dir), &self.dir, start)?;
        let next = match start {
            Start::WithPackages | Start::Adopted => "generate",
            Start::Empty => "new --help",
        };
        let text = || {
            format!(
                "Started a project. Next: nvoverlay -C {} {next}",
                self.dir.display()
            )
        };
        context
            .console
            .result(&json!({ "files": Vec::from_iter(files.keys()) }), text)?;
        Ok(Exit::Fine)
    }
}
