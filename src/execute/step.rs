//! Runs one step of `step.sh` in a container, and collects its events, its log and how it ended.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Take, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use super::cell_folder::TESTS;
use super::engine::{Launch, Mount};
use super::error::HostError;
use super::gpu::Device;
use super::host::Host;
use super::portage::Inputs;
use super::progress::Progress;
use super::setup::Setup;
use super::work_dir::StepKind;
use crate::judge::{Ending, Event, Excerpt, Step};
use crate::sys::{At, FsError, child, fs};

/// In bytes. A thousand packages take about one MiB.
const MAX_EVENTS: u64 = 64 << 20;
/// What an engine exits with when the container's first process got SIGKILL.
const KILLED: i32 = 137;

/// What the containers of one cell share.
pub struct Steps<'a> {
    pub host: &'a Host,
    pub setup: &'a Setup,
    pub device: &'a Device,
    pub inputs: &'a Inputs<'a>,
    /// For logs and events.
    pub folder: &'a Path,
    pub started: Instant,
    /// For all steps together.
    pub limit: Duration,
}

impl Steps<'_> {
    pub fn follow(&self, kind: StepKind, progress: &dyn Fn(Progress)) -> Result<Step, HostError> {
        let mut events = EventFile::create(self.folder, kind)?;
        let command = self.command(kind, &events, Terminal::None)?;
        let log_path = self.folder.join(kind.log());
        let mut log = File::create(&log_path).at(&log_path)?;
        let mut log_error = None;
        let mut excerpt = Excerpt::default();

        let ending = child::follow(command, self.started + self.limit, |line| {
            events
                .read_new()
                .iter()
                .filter_map(Progress::of)
                .for_each(progress);
            if log_error.is_none() {
                log_error = log.write_all(line).err();
            }
            excerpt.read(line);
            progress(Progress::Output(line.to_vec()));
        })?;
        let ending = match ending {
            child::Ending::Exited(status) => ending_of(status),
            child::Ending::TimedOut => Ending::TimedOut(self.limit),
            child::Ending::Interrupted => Ending::Interrupted,
        };
        if !matches!(ending, Ending::Succeeded | Ending::Failed) {
            let container = self.inputs.work.container(kind);
            self.host.engine.engine().remove(&container);
        }
        log_error.map_or(Ok(()), Err).at(&log_path)?;
        Ok(Step {
            ending,
            events: events.finish()?,
            excerpt,
        })
    }

    /// Builds on the user's terminal, where a failure leaves them a shell.
    pub fn attend(&self) -> Result<Step, HostError> {
        let kind = StepKind::Build;
        let events = EventFile::create(self.folder, kind)?;
        let status = child::attend(&mut self.command(kind, &events, Terminal::Users)?)?;

        let log_path = self.folder.join(kind.log());
        std::fs::rename(self.folder.join(TESTS).join(kind.log()), &log_path).at(&log_path)?;
        let mut excerpt = Excerpt::default();
        for line in BufReader::new(fs::open(&log_path, u64::from(u32::MAX))?).split(b'\n') {
            excerpt.read(&line.at(&log_path)?);
        }
        Ok(Step {
            ending: ending_of(status),
            events: events.finish()?,
            excerpt,
        })
    }

    fn command(
        &self,
        kind: StepKind,
        events: &EventFile,
        terminal: Terminal,
    ) -> Result<Command, HostError> {
        let Self { setup, inputs, .. } = self;
        let mut mounts = vec![
            Mount::read_only(&inputs.folder, "/run/nvoverlay/job"),
            Mount::read_only(&setup.overlay, "/run/nvoverlay/overlay"),
            Mount::writable(&setup.distdir, "/run/nvoverlay/distfiles"),
            Mount::writable(&events.path, "/run/nvoverlay/events"),
        ];
        if let Some(tree) = &setup.tree {
            mounts.push(Mount::read_only(tree, "/var/db/repos/gentoo"));
        }
        for (host, inside) in &inputs.writable {
            mounts.push(Mount::writable(host, inside));
        }
        let action = match terminal {
            Terminal::Users => "attend",
            Terminal::None => kind.name(),
        };
        let launch = Launch {
            name: &inputs.work.container(kind),
            work: inputs.work.path(),
            mounts: &mounts,
            device: self.device,
            network: kind == StepKind::Fetch,
            terminal: terminal == Terminal::Users,
            script: &["/run/nvoverlay/job/step.sh", action],
        };
        self.host.engine.engine().command(setup, &launch)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Terminal {
    None,
    Users,
}

fn ending_of(status: ExitStatus) -> Ending {
    match status.code() {
        Some(0) => Ending::Succeeded,
        Some(KILLED) | None => Ending::Killed,
        Some(_) => Ending::Failed,
    }
}

/// The file that a container appends its events to, read as it grows.
struct EventFile {
    path: PathBuf,
    reader: Take<BufReader<File>>,
    unfinished: Vec<u8>,
    events: Vec<Event>,
}

impl EventFile {
    fn create(folder: &Path, kind: StepKind) -> Result<Self, FsError> {
        let path = folder.join(format!("{}.events", kind.name()));
        File::create(&path).at(&path)?;
        // The build user has an id of the container's choosing.
        fs::set_mode(&path, 0o666)?;
        Ok(Self {
            reader: BufReader::new(File::open(&path).at(&path)?).take(MAX_EVENTS),
            path,
            unfinished: Vec::new(),
            events: Vec::new(),
        })
    }

    fn read_new(&mut self) -> &[Event] {
        let known = self.events.len();
        while self.reader.read_until(b'\n', &mut self.unfinished).is_ok()
            && self.unfinished.ends_with(b"\n")
        {
            self.events.extend(Event::parse(&self.unfinished));
            self.unfinished.clear();
        }
        // Portage reads its bashrc more than once in some phases.
        if self.events.len() > known {
            self.events.dedup();
        }
        &self.events[known..]
    }

    fn finish(mut self) -> Result<Vec<Event>, FsError> {
        self.read_new();
        fs::set_mode(&self.path, 0o644)?;
        Ok(self.events)
    }
}
