//! Runs Slurm's commands: sbatch, squeue and scancel.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use super::words::{self, PENDING, Refusal};
use crate::sys::child::{self, ChildEnd, ChildError, shell_line};
use crate::sys::secrets::hide_credentials;

/// The time limit for sbatch. When the controller is full, sbatch retries for two minutes, and the run could not follow
/// its other jobs during that time.
const SBATCH_LIMIT: Duration = Duration::from_secs(20);
const SESSION: &str = include_str!("session.sh");

/// One job, as squeue lists it.
pub struct Queued {
    pub id: String,
    pub name: String,
    pub state: String,
    /// True if the job may run in several partitions. `reason` is then about only one of them.
    pub has_several_partitions: bool,
    pub reason: String,
}

impl Queued {
    pub fn has_ended(&self) -> bool {
        words::is_ending(&self.state)
    }

    pub fn is_pending(&self) -> bool {
        self.state == PENDING
    }
}

/// The information that is needed to submit a job.
pub struct Submission {
    pub name: String,
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
}

impl Submission {
    /// Submits the job and returns its id. An error has sbatch's message, and the meaning of that message.
    pub fn submit(&self, assignment: &Path, output: &Path) -> Result<String, (String, Refusal)> {
        let cannot_run = |error: &dyn ToString| {
            let remedy = "Run nvoverlay on a login node of the cluster.";
            (error.to_string(), Refusal::Final(remedy))
        };
        let program = std::env::current_exe().map_err(|error| cannot_run(&error))?;
        let words = [program.as_path(), "run-job".as_ref(), assignment];
        let run_job = shell_line(words.map(Path::to_string_lossy));
        let mut sbatch = Command::new("sbatch");
        sbatch.envs(self.environment.clone()).args(&self.arguments);
        sbatch.args(["--parsable", "--no-requeue", "--job-name", &self.name]);
        sbatch.args(["--wrap", &format!("{SESSION}exec {run_job}")]);
        // The output file is named without its folder, because sbatch would expand a % in the folder's name.
        sbatch.arg("--chdir").arg(output.with_file_name(""));
        sbatch.arg("--output").args(output.file_name());

        let mut said = String::new();
        let keep = |line: &[u8]| said.push_str(&String::from_utf8_lossy(line));
        let end = child::follow(sbatch, Instant::now() + SBATCH_LIMIT, keep)
            .map_err(|error| cannot_run(&error))?;
        // A site's plugins may print more lines. On a federation the id is followed by the cluster's name.
        let mut ids = said.lines().filter_map(|line| line.split(';').next());
        let refusal = match (end, ids.rfind(|id| id.parse::<u64>().is_ok())) {
            (ChildEnd::Exited(status), Some(id)) if status.success() => return Ok(id.to_owned()),
            (ChildEnd::Exited(_), _) => Refusal::of(&said),
            _ => match Refusal::of(&said) {
                Refusal::Final(_) => Refusal::Silence,
                refusal => refusal,
            },
        };
        Err((hide_credentials(said.trim()), refusal))
    }
}

/// Returns a command that ignores the user's own defaults. A default such as `SQUEUE_PARTITION` would hide jobs from
/// the command.
fn without_defaults(program: &str) -> Command {
    let prefix = format!("{}_", program.to_uppercase());
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with(&prefix) {
            command.env_remove(name);
        }
    }
    command
}

/// Lists all jobs of this user. Slurm also lists jobs that have ended, for five minutes by default.
pub fn jobs() -> Result<Vec<Queued>, ChildError> {
    let mut squeue = without_defaults("squeue");
    squeue.args(["--me", "--all", "--states=all", "--noheader"]);
    let table = child::output(squeue.arg("--format=%i\t%T\t%P\t%r\t%j"))?;
    let row = |line: &str| {
        let [id, state, partitions, reason, name] = Vec::from_iter(line.splitn(5, '\t'))[..] else {
            return None;
        };
        Some(Queued {
            id: id.to_owned(),
            name: name.to_owned(),
            state: state.to_owned(),
            has_several_partitions: partitions.contains(','),
            reason: reason.to_owned(),
        })
    };
    Ok(table.lines().filter_map(row).collect())
}

/// Cancels the jobs. Errors are ignored, because the jobs may have ended already.
pub fn cancel<'a>(ids: impl IntoIterator<Item = &'a String>) {
    let ids = Vec::from_iter(ids);
    if !ids.is_empty() {
        let _ = child::output(without_defaults("scancel").arg("--quiet").args(ids));
    }
}
