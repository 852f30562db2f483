//! `nvoverlay nightly`.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::cells::MatrixArgs;
use super::generate::acquire_state;
use super::network::{DEFAULT_RETRIES, DEFAULT_TIMEOUT, WAIT_OF_A_NIGHT, patience};
use super::publish::USUAL_BRANCH;
use super::running::RunArgs;
use super::summary::summary;
use super::test_progress::Watcher;
use super::test_setup::SetupArgs;
use super::{CommandError, CommandResult, Context, Exit, terms};
use crate::fetch::Client;
use crate::night::{self, Ended, Notifier, Orders, Wishes};
use crate::results::{Trouble, visible};
use crate::spec::Timeout;
use crate::text_type::Invalid;

const EXAMPLES: &str = "\
Examples:
  nvoverlay nightly --nights ~/nights --push origin --accept-license '*'
  nvoverlay nightly --nights ~/nights --budget 4h --notify 'mail -s \"$NVOVERLAY_HEADLINE\" root'
  nvoverlay nightly --nights ~/nights --push origin --review
  nvoverlay nightly --nights /srv/www/nights --cuda 12.9,13.0 --slurm h100=90 --slurm a40=86

Exit codes:
  0  Everything is tested and published, or waits for your review.
  1  Something is held back, fails, or waits for the next night.
  2  A spec, an option or the git clone is wrong.
  3  A machine, a feed or the git remote failed, or the night was interrupted.";

/// Bump and test the packages, publish the releases that pass, hold the others back, and write a report
#[derive(clap::Args)]
#[command(after_help = terms::after_help(
    &[terms::NIGHT, terms::FEED, terms::CELL, terms::LAYER, terms::GATE],
    EXAMPLES
))]
pub struct Args {
    /// The packages to bump and test. Other packages that their releases affect are tested too [default: test.packages
    /// in overlay.yaml, or else every package]
    #[arg(value_name = "PKG")]
    packages: Vec<String>,
    /// The folder that keeps the report of each night. An interrupted night continues from what this folder has
    #[arg(long, value_name = "DIR")]
    nights: PathBuf,
    /// After the cells that the gate needs, test the other cells until the night has lasted this long
    #[arg(long, value_name = "TIME", value_parser = budget)]
    budget: Option<Duration>,
    /// If the night has news, run this shell command with the Markdown report on its standard input
    #[arg(long, value_name = "COMMAND", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    notify: Option<String>,
    /// Keep the reports of the last N nights, and remove older reports
    #[arg(long, value_name = "N", default_value = "30")]
    keep: NonZero<usize>,
    /// Fetch from this git remote at the start. At the end, push the current branch and the published branch to it
    #[arg(long, value_name = "REMOTE")]
    push: Option<String>,
    /// Put each release that passes on its own branch, and publish the release only after you have merged that branch
    #[arg(long)]
    review: bool,
    /// The branch to publish to, which Portage syncs
    #[arg(long, default_value = USUAL_BRANCH)]
    branch: String,
    /// Give these versions a waiver: publish them even if they cannot be tested. The published commit records the
    /// waiver
    #[arg(long, value_name = "ATOM")]
    waive: Vec<String>,
    /// Add a Signed-off-by line to each commit
    #[arg(short, long)]
    signoff: bool,
    /// Give up on a feed that sends nothing for this long
    #[arg(long, value_name = "TIME", default_value = DEFAULT_TIMEOUT)]
    feed_timeout: Timeout,
    /// Retry a request to a feed this many times after a broken connection, a timeout, or HTTP status 429 or 5xx
    #[arg(long, value_name = "N", default_value_t = DEFAULT_RETRIES)]
    retries: u32,
    #[command(flatten)]
    matrix: MatrixArgs,
    #[command(flatten)]
    running: RunArgs,
    #[command(flatten)]
    setup: SetupArgs,
}

/// Parses `--budget`. Unlike a time limit, a budget can be zero. The night then runs only the cells that it must run.
fn budget(text: &str) -> Result<Duration, Invalid> {
    match text {
        "0" | "0s" | "0m" | "0h" => Ok(Duration::ZERO),
        _ => text.parse().map(|Timeout(time)| time),
    }
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let notifier = self.notify.as_deref().map(Notifier);
        let night = self.night(context, notifier.as_ref());
        if let (Err(error), Some(notifier)) = (&night, &notifier)
            && let Err(failure) = notifier.tell_of_no_start(&Trouble::from(error.clone()).message)
        {
            context
                .console
                .progress(format_args!("note: --notify: {failure}"));
        }
        let Ended { run, folder } = night?;
        context.console.result(&run, || summary(&run, &folder))?;
        Ok(Exit::from(&run))
    }

    fn night(
        &self,
        context: &Context,
        notifier: Option<&Notifier<'_>>,
    ) -> Result<Ended, CommandError> {
        let client = Client::new(
            context.mirrors.clone(),
            self.feed_timeout.0,
            self.retries,
            patience(WAIT_OF_A_NIGHT),
        )?;
        let orders = Orders {
            root: &context.root,
            options: self.running.with_variables(self.running.options())?,
            state: &acquire_state(context)?,
            nights: self.nights.clone(),
            nights_to_keep: self.keep.get(),
            remote: self.push.as_deref(),
            branch: &self.branch,
            signs_off: self.signoff,
            reviews: self.review,
            notifier,
            wishes: Wishes {
                packages: &self.packages,
                waivers: &self.waive,
                cuda: &self.matrix.cuda,
                use_sets: &self.matrix.use_sets,
                deadline: self.budget.map(|it| Instant::now() + it),
            },
            fleet: self.running.fleet(),
            named_gpus: &self.running.gpu,
            setup: &|workspace| self.setup.setup(workspace),
            downloader: &self.setup.distdir.downloader(&client, context),
            say: &|line| context.console.progress(visible(&line)),
            explain: &|error| CommandError::from(error).into(),
        };
        let mut watcher = Watcher::new(&context.console, self.running.verbosity(context));
        Ok(night::run(&orders, &mut |event| watcher.show(event))?)
    }
}
