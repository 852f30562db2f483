//! The options of the commands that read feeds and download files, and the per-package results that they share.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::console::{BAD, paint};
use super::{CommandError, Context, Exit};
use crate::fetch::{Client, Downloader, Patience};
use crate::gentoo::PackageName;
use crate::spec::{Problems, Project, Timeout};
use crate::sys::fs;

pub const DEFAULT_TIMEOUT: &str = "30s";
pub const DEFAULT_RETRIES: u32 = 4;
/// A night waits this long for rate limits, because GitHub's limits last an hour and no person is waiting.
pub const WAIT_OF_A_NIGHT: Duration = Duration::from_secs(65 * 60);

#[derive(clap::Args)]
#[command(next_help_heading = "Network")]
pub struct Network {
    /// Give up on a server that sends nothing for this long
    #[arg(long, value_name = "TIME", default_value = DEFAULT_TIMEOUT)]
    timeout: Timeout,
    /// Retry a request this many times after a broken connection, a timeout, or HTTP status 429 or 5xx
    #[arg(long, value_name = "N", default_value_t = DEFAULT_RETRIES)]
    retries: u32,
    /// Wait at most this long, in total, for servers' rate limits to end
    #[arg(long, value_name = "TIME", default_value = "5m")]
    max_wait: Timeout,
}

#[derive(clap::Args)]
pub struct Distdir {
    /// The folder for distfiles [default: /var/cache/distfiles if it is writable, or else ~/.cache/nvoverlay/distfiles]
    #[arg(long, value_name = "DIR", env = "DISTDIR")]
    distdir: Option<PathBuf>,
}

impl Network {
    pub fn client(&self, context: &Context) -> Result<Client, CommandError> {
        Ok(Client::new(
            context.mirrors.clone(),
            self.timeout.0,
            self.retries,
            patience(self.max_wait.0),
        )?)
    }
}

pub fn patience(total: Duration) -> Patience {
    Patience {
        total,
        announce: |line| drop(writeln!(anstream::stderr(), "{line}")),
    }
}

impl Distdir {
    pub fn path(&self) -> PathBuf {
        let portage = PathBuf::from("/var/cache/distfiles");
        let writable = rustix::fs::access(&portage, rustix::fs::Access::WRITE_OK).is_ok();
        self.distdir.clone().unwrap_or_else(|| {
            if writable {
                portage
            } else {
                fs::cache_dir().join("distfiles")
            }
        })
    }

    pub fn downloader<'a>(&self, client: &'a Client, context: &'a Context) -> Downloader<'a> {
        Downloader {
            client,
            distdir: self.path(),
            progress: &context.console,
        }
    }
}

/// Returns the packages that have the locks of the named packages. With no names, returns every package with a lock.
pub fn lock_owners(project: &Project, names: &[String]) -> Result<Vec<PackageName>, Problems> {
    let named = Problems::all(names.iter().map(|name| project.package(name)))?;
    let packages = if names.is_empty() {
        project.all_packages().collect()
    } else {
        named
    };
    let owners: std::collections::BTreeSet<_> = packages
        .into_iter()
        .map(|package| package.lock_owner().clone())
        .collect();
    Ok(owners.into_iter().collect())
}

/// The result of a command for each package. A failure of one package does not stop the others.
#[derive(Serialize)]
pub struct Batch<T> {
    pub packages: Vec<T>,
    failures: Vec<Failed>,
}

#[derive(Serialize)]
struct Failed {
    package: PackageName,
    error: CommandError,
}

impl<T> Batch<T> {
    pub fn new() -> Self {
        Self {
            packages: Vec::new(),
            failures: Vec::new(),
        }
    }

    pub fn record(
        &mut self,
        context: &Context,
        package: &PackageName,
        result: Result<T, impl Into<CommandError>>,
    ) {
        match result {
            Ok(done) => self.packages.push(done),
            Err(error) => {
                let error = error.into();
                context
                    .console
                    .progress(format_args!("{package}: {}", paint(BAD, "failed")));
                context.console.error(&error);
                self.failures.push(Failed {
                    package: package.clone(),
                    error,
                });
            }
        }
    }

    pub fn exit(&self) -> Exit {
        self.failures
            .iter()
            .map(|failed| failed.error.exit)
            .max()
            .unwrap_or(Exit::Fine)
    }
}
