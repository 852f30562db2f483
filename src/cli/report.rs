//! `nvoverlay report`.

use std::path::PathBuf;

use super::summary::summary;
use super::{CommandResult, Context, Exit};
use crate::report::{self, Neighbours};
use crate::results::Run;
use crate::sys::fs;

/// Merge the results of test runs, compare them with earlier results, and write JSON, JUnit, Markdown and HTML
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  nvoverlay report host-a/results host-b/results --baseline last-night --out tonight"
)]
pub struct Args {
    /// The results folders to merge
    #[arg(value_name = "DIR", required = true)]
    runs: Vec<PathBuf>,
    /// Compare with this earlier results folder or report. The new report continues the history of an earlier report
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// The folder for the report [default: the results folder if you name only one, or else report/]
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
