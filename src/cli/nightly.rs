//! `nvoverlay nightly`.

use std::num::NonZero;
use std::path::PathBuf;

use super::cells::MatrixArgs;
use super::generate::{acquire_state, open_current};
use super::network::{DEFAULT_RETRIES, DEFAULT_TIMEOUT};
use super::running::RunArgs;
use super::summary::summary;
use super::test_progress::Watcher;
use super::test_setup::SetupArgs;
use super::{CommandError, CommandResult, Context, Exit};
use crate::execute::{RunNews, RunOptions};
use crate::fetch::Client;
use crate::git::Repo;
use crate::night::{self, Bench, Coverage, Mishap, Nights, Tonight, Variant, Work};
use crate::overlay::State;
use crate::plan;
use crate::project::Workspace;
use crate::results::{Trouble, visible};
use crate::spec::Timeout;
use crate::sys::interrupt;

const EXAMPLES: &str = "\
Examples:
  nvoverlay nightly --nights ~/nights --push origin --accept-license '*'
  nvoverlay nightly --nights /srv/www/nights --cuda 12.9,13.0 --slurm h100=90 --slurm a40=86

Exit codes: 0 fine, 1 something is held or fails, 2 bad input, 3 a machine, a feed or the remote.";

/// Bump, test, publish the releases that are sound, hold the others, and report
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Bump and test these, and test what their releases touch [default: every package]
    #[arg(value_name = "PKG")]
    packages: Vec<String>,
    /// The folder for each night's report. A night that was cut off goes on from there
    #[arg(long, value_name = "DIR")]
    nights: PathBuf,
    /// Remove the nights before the last N
    #[arg(long, value_name = "N", default_value = "30")]
    keep: NonZero<usize>,
    /// Fetch from this git remote first, and push both branches to it at the end
    #[arg(long, value_name = "REMOTE")]
    push: Option<String>,
    /// The branch that Portage syncs
    #[arg(long, default_value = "sync")]
    branch: String,
    /// Let these versions through if they cannot be tested. The published commit records it
    #[arg(long, value_name = "ATOM")]
    waive: Vec<String>,
    /// Add a Signed-off-by line to each commit
    #[arg(short, long)]
    signoff: bool,
    /// Give up on a feed that is silent for this long
    #[arg(long, value_name = "TIME", default_value = DEFAULT_TIMEOUT)]
    feed_timeout: Timeout,
    /// Ask a feed again this often after a cut connection, a stall, 429 or 5xx
    #[arg(long, value_name = "N", default_value_t = DEFAULT_RETRIES)]
    retries: u32,
    #[command(flatten)]
    matrix: MatrixArgs,
    #[command(flatten)]
    running: RunArgs,
    #[command(flatten)]
    setup: SetupArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let options = self.options()?;
        let state = acquire_state(context)?;
        let repo = Repo::open(&context.root)?;
        repo.ready_to_commit()?;
        let mut tonight = Tonight::begin(Nights::open(self.nights.clone(), &context.root)?)?;

        let stop = self
            .work(context, &state, &repo, options, &mut tonight)
            .err();
        if let Some(remote) = &self.push {
            tonight.push(&repo, remote, &self.branch);
        }
        // A night that never came to test must not exit as one does that only holds a release.
        let least = if tonight.has_decided() {
            Exit::Finding
        } else {
            Exit::Input
        };
        let stop = stop.map(|error| CommandError {
            exit: error.exit.max(least),
            ..error
        });
        let mut troubles = Vec::from_iter(stop.map(Trouble::from));
        troubles.extend(tonight.mishaps.drain(..).map(trouble));

        let locks = Workspace::load(&context.root).map(|it| it.locks);
        let commit = repo.head().map(|head| head.id());
        let run = tonight.report(&locks.unwrap_or_default(), commit, troubles);
        let folder = tonight.folder();
        if interrupt::requested() {
            tonight.pause(&run)?;
        } else {
            tonight.end(&run, self.keep.get())?;
        }
        context.console.result(&run, || summary(&run, &folder))?;
        Ok(Exit::from(&run))
    }

    fn work(
        &self,
        context: &Context,
        state: &State,
        repo: &Repo,
        options: RunOptions,
        tonight: &mut Tonight,
    ) -> Result<(), CommandError> {
        let remote = self.push.as_deref();
        night::catch_up(&context.root, state, repo, remote, &self.branch, tonight)?;
        let (workspace, _) = open_current(context)?;
        let head = Variant::new(workspace)?;
        let coverage = self.coverage(&head)?;
        let owners = coverage.owners(&head.workspace.project);
        let setup = self.setup.setup(&head.workspace)?;
        let client = Client::new(context.mirrors.clone(), self.feed_timeout.0, self.retries)?;
        let mut watcher = Watcher::new(&context.console, self.running.verbosity(context));
        let mut watch = |event: RunNews<'_>| watcher.show(event);
        let fleet = self.running.fleet();
        let fleet = fleet.unwrap_or_else(|error| tonight.broken_fleet(&self.running.gpu, error));
        let work = Work {
            head,
            repo,
            state,
            branch: &self.branch,
            owners,
            trailers: Vec::from_iter(self.signoff.then(|| repo.sign_off()).transpose()?),
            downloader: &self.setup.distdir.downloader(&client, context),
            bench: Bench::new(
                coverage,
                fleet,
                setup,
                options,
                tonight.folder(),
                &mut watch,
            ),
            say: &|line| context.console.progress(visible(&line)),
        };
        Ok(work.run(tonight)?)
    }

    fn options(&self) -> Result<RunOptions, CommandError> {
        let options = self.running.with_variables(self.running.options())?;
        if !options.filters.is_empty() || options.rules_sm.is_some() {
            let why = "GPU_TEST_FILTER and GPU_TEST_SM leave tests out, so a night with them would prove nothing";
            return Err(Exit::Input.because(why));
        }
        Ok(options)
    }

    fn coverage(&self, head: &Variant) -> Result<Coverage, CommandError> {
        let atoms = |texts: &[String]| {
            let atom =
                |text: &String| plan::parse_atom(&head.workspace.project, &head.catalog, text);
            texts.iter().map(atom).collect::<Result<Vec<_>, _>>()
        };
        let ebuilds = head.ebuilds()?;
        plan::require_toolkits(&self.matrix.cuda, &ebuilds)?;
        plan::require_flags(&self.matrix.use_sets, &Vec::from_iter(&ebuilds))?;
        Ok(Coverage {
            atoms: atoms(&self.packages)?,
            cuda: self.matrix.cuda.clone(),
            use_sets: self.matrix.use_sets.clone(),
            waivers: atoms(&self.waive)?,
        })
    }
}

fn trouble(Mishap { subject, error }: Mishap) -> Trouble {
    let Trouble { kind, message } = CommandError::from(error).into();
    let message = format!("{subject}: {message}");
    Trouble { kind, message }
}
