//! `nvoverlay report`.

use std::path::PathBuf;

use super::summary::summary;
use super::{CommandResult, Context, Exit};
use crate::report::{self, Neighbours};
use crate::results::Run;
use crate::sys::fs;

/// Merge runs, compare them with a baseline, and write JSON, JUnit, Markdown and HTML
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  nvoverlay report host-a/results host-b/results --baseline last-night --out tonight"
)]
pub struct Args {
    /// Results folders
    #[arg(value_name = "DIR", required = true)]
    runs: Vec<PathBuf>,
    /// The night before: a results folder, or an earlier report, whose history then carries on
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// Where to write [default: the one results folder, or `report` for several]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let only = self
            .runs
            .first()
            .filter(|run| self.runs.len() == 1 && run.is_dir());
        let out = self.out.or(only.cloned()).unwrap_or("report".into());
        let baseline = self.baseline.as_deref().map(Run::load).transpose()?;
        fs::create_dir(&out)?;
        let mut run = Run::merge(&self.runs, &out)?.expect("clap requires one run");
        report::analyse(&mut run, baseline.as_ref());
        drop(baseline);
        report::write_all(&run, &out, &Neighbours::default())?;
        context.console.result(&run, || summary(&run, &out))?;
        Ok(Exit::from(&run))
    }
}
