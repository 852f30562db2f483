//! The shared folder through which the login node and the jobs exchange files. This module also waits for a file to
//! appear on a shared disk.

use std::collections::HashSet;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::execute::error::HostError;
use crate::execute::scheduler::polling::Task;
use crate::sys::{At, FsError, fs, interrupt};

/// The interval at which the shared folder is checked.
pub const POLL: Duration = Duration::from_secs(1);
/// The longest wait for a file to appear. An NFS client remembers that a file is missing for up to `acdirmax`, which is
/// 60 s by default.
pub const FILE_DELAY: Duration = Duration::from_secs(120);
/// The size limit for a job's output file, in MiB. The file has only the errors of nvoverlay and of Slurm.
const MAX_OUTPUT: u64 = 1;

/// The files of one job.
pub struct Letters(PathBuf);

impl Letters {
    pub fn new(mailbox: &Path, task: Task) -> Self {
        Self(mailbox.join(task_name(task)))
    }

    pub fn beside(assignment: &Path) -> Self {
        Self(assignment.to_owned())
    }

    pub fn assignment(&self) -> PathBuf {
        self.0.with_extension("job")
    }

    pub fn output(&self) -> PathBuf {
        self.0.with_extension("out")
    }

    pub fn answer(&self) -> PathBuf {
        self.0.with_extension("answer")
    }

    /// Claims the work, and returns false if it was already claimed. The file server decides this, and no client's
    /// cache can affect it. So a job that was submitted twice does its work once, and the login node can withdraw work
    /// that has not begun.
    pub fn claim(&self) -> Result<bool, FsError> {
        let claim = self.0.with_extension("taken");
        match File::create_new(&claim) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            created => created.map(|_| true).at(&claim),
        }
    }

    pub fn last_words(&self) -> Option<String> {
        let output = fs::read_text(&self.output(), MAX_OUTPUT).ok()?;
        Some(output.trim().lines().last()?.to_owned())
    }
}

pub fn task_name(task: Task) -> String {
    match task {
        Task::Build(place) => format!("build-{place}"),
        Task::Test(place) => format!("test-{place}"),
    }
}

/// Lists the files in a folder. Asking for a file by name would make NFS remember that the file is missing, but a
/// listing does not.
pub fn listing(folder: &Path) -> HashSet<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect()
}

/// Checks whether this machine sees a file or folder that another machine has made.
pub fn is_visible(path: &Path) -> bool {
    let is_there = || match File::open(path) {
        Err(error) => !matches!(
            error.kind(),
            ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle
        ),
        Ok(_) => true,
    };
    is_there() || {
        // When a folder is opened, NFS asks the server about it, and forgets the cached names if the folder has
        // changed.
        let folders = Vec::from_iter(path.ancestors().skip(1));
        for folder in folders.into_iter().rev() {
            let _ = std::fs::read_dir(folder);
        }
        is_there()
    }
}

/// Waits until this machine sees a file or folder that another machine has made.
pub fn wait_for(path: &Path) -> Result<(), HostError> {
    let started = Instant::now();
    while !is_visible(path) {
        if started.elapsed() > FILE_DELAY || interrupt::requested() {
            return Err(HostError::new(
                format!("{} did not appear on this node", path.display()),
                "All nodes must share the results folder. `nvoverlay doctor --slurm` checks that.",
            ));
        }
        std::thread::sleep(POLL);
    }
    Ok(())
}
