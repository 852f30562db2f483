//! `nvoverlay init`.

use std::path::PathBuf;

use serde_json::json;

use super::{CommandResult, Context, Exit, terms};

use crate::project::{self, Start};

const EXAMPLES: &str = "\
Examples:
  nvoverlay init my-overlay
  nvoverlay init my-overlay --empty
  nvoverlay init /var/db/repos/mine --adopt";

/// Start a project, with the built-in specs for NVIDIA's packages
#[derive(clap::Args)]
#[command(after_help = terms::after_help(&[terms::PROJECT, terms::SPEC], EXAMPLES))]
pub struct Args {
    /// The folder in which to create the project
    dir: PathBuf,
    /// Leave out the built-in packages
    #[arg(long)]
    empty: bool,
    /// Adopt the hand-written overlay that is already in the folder, and add no built-in package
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
                "The project is ready. Next: nvoverlay -C {} {next}",
                self.dir.display()
            )
        };
        context
            .console
            .result(&json!({ "files": Vec::from_iter(files.keys()) }), text)?;
        Ok(Exit::Fine)
    }
}
