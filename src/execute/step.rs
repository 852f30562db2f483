//! Runs the steps of `step.sh`, each in a container of its own, and records how each step ended.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use super::distdir;
use super::engine::{Launch, Mount};
use super::error::HostError;
use super::gpu::Device;
use super::host::Host;
use super::images::TREE;
use super::portage::JobFiles;
use super::progress::Progress;
use super::remedies::remedy;
use super::transcript::{NewEvents, Transcript};
use super::work_dir::WorkDir;
use crate::judge::{Ending, Event, Excerpt, Step};
use crate::sys::secrets::Secrets;
use crate::sys::{At, FsError, child, fs};

/// The exit status of a container engine when the container's first process got SIGKILL.
const KILLED: i32 = 137;
/// The folder for the files that a step makes. It is inside the step's scratch folder.
const OUT: &str = "out";
/// The file to which a container appends events. It is inside the step's scratch folder.
const EVENTS: &str = "events";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StepKind {
    /// Finds out how old the container image is, and whether it contains ::gentoo.
    Survey,
    /// Checks the image.
    Preflight,
    /// Checks the image and a GPU.
    Probe,
    /// Reads the metadata of ebuilds that have no spec.
    Describe,
    Resolve,
    Fetch,
    /// Unpacks and patches a source, to see whether its patches apply.
    Prepare,
    /// Merges dependencies.
    Layer,
    Compile,
    Install,
    /// Updates the packages of the layers below, as a user would.
    Update,
    /// Copies the build folder out of the container.
    Keep,
    Test,
    /// Lists the files of the layers below a layer, so that `Pack` can compare with them.
    List,
    Pack,
    Unpack,
}

pub struct Container<'a> {
    pub kind: StepKind,
    pub files: JobFiles,
    pub layers: &'a [PathBuf],
    pub mounts: Vec<Mount>,
    pub device: Option<&'a Device>,
    pub network: bool,
    /// True if the container runs on the user's terminal, and opens a shell there after a failure.
    pub is_attended: bool,
    /// If the step succeeds, the files that it changed become this layer.
    pub commit_to: Option<&'a Path>,
}

impl<'a> Container<'a> {
    pub fn new(kind: StepKind, files: JobFiles, layers: &'a [PathBuf]) -> Self {
        Self {
            kind,
            files,
            layers,
            mounts: Vec::new(),
            device: None,
            network: false,
            is_attended: false,
            commit_to: None,
        }
    }
}

/// The reason why a build or a test stopped.
#[derive(Debug)]
pub enum Stop {
    /// The last step did not succeed.
    Step,
    Machine(HostError),
}

impl From<HostError> for Stop {
    fn from(error: HostError) -> Self {
        Self::Machine(error)
    }
}

impl From<FsError> for Stop {
    fn from(error: FsError) -> Self {
        Self::Machine(error.into())
    }
}

/// The output of a step that succeeded. The step's files are removed when this value is dropped.
pub struct Done<'a> {
    work: WorkDir<'a>,
    /// The size of the layer that the step made, or 0 if it made none.
    pub bytes: u64,
}

impl Done<'_> {
    pub fn out(&self) -> PathBuf {
        self.work.path().join(OUT)
    }
}

/// The steps of one build or test.
pub struct Steps<'a> {
    pub host: &'a Host,
    pub transcript: Transcript,
    pub progress: &'a dyn Fn(Progress),
    pub taken: Vec<Step>,
    /// The folder with the overlay that the containers get.
    overlay: PathBuf,
    /// The package under test, as `category/name-version`. Each of its main phases gets a line of progress.
    subject: String,
    /// The time limit for all containers together. Time spent waiting for another build does not count.
    limit: Duration,
    spent: Duration,
}

impl<'a> Steps<'a> {
    pub fn new(
        host: &'a Host,
        transcript: Transcript,
        subject: String,
        limit: Duration,
        progress: &'a dyn Fn(Progress),
    ) -> Self {
        Self {
            host,
            transcript,
            progress,
            taken: Vec::new(),
            overlay: host.setup.overlay.clone(),
            subject,
            limit,
            spent: Duration::ZERO,
        }
    }

    /// Writes a line to the log, and also reports it as progress.
    pub fn tell(&self, text: String) -> Result<(), FsError> {
        self.transcript.remark(&text)?;
        (self.progress)(Progress::Step(text));
        Ok(())
    }

    /// Runs some steps with the overlay in `folder`, instead of the usual overlay.
    pub fn in_overlay<T>(&mut self, folder: PathBuf, take: impl FnOnce(&mut Self) -> T) -> T {
        let usual = std::mem::replace(&mut self.overlay, folder);
        let taken = take(self);
        self.overlay = usual;
        taken
    }

    pub fn run(&mut self, container: Container<'_>) -> Result<Done<'a>, Stop> {
        let host = self.host;
        let engine = host.engine.engine();
        let work = host.work_dir()?;
        let secrets = container.files.secrets();
        let events = NewEvents::follow(&work.path().join(EVENTS), &self.transcript, &secrets)?;
        let step_name = format!("{:?}", container.kind).to_lowercase();
        let mut mounts = self.common_mounts(&container, work.path())?;
        mounts.extend(container.mounts);
        let launch = Launch {
            name: &work.container(),
            work: work.path(),
            image_id: &host.image_id,
            layers: container.layers,
            is_kept: container.commit_to.is_some(),
            mounts: &mounts,
            device: container.device,
            network: container.network,
            terminal: container.is_attended,
            script: &["/run/nvoverlay/job/step.sh", &step_name],
        };
        let command = engine.command(&host.setup, &launch)?;

        let started = Instant::now();
        let step = if container.is_attended {
            self.attend(command, events, &secrets, &work.path().join(OUT))
        } else {
            self.follow(command, events, &secrets)
        };
        self.spent += started.elapsed();
        let ending = step.as_ref().ok().map(|step| step.ending);
        let has_succeeded = ending == Some(Ending::Succeeded);
        if !has_succeeded && (launch.is_kept || ending != Some(Ending::Failed)) {
            engine.remove(launch.name);
        }
        let step = with_start_fault(step?);
        if step.events.contains(&Event::Outdated) {
            host.mark_outdated();
        }
        self.taken.push(step);
        if !has_succeeded {
            return Err(Stop::Step);
        }
        let commit = |layer| engine.commit(&launch, layer);
        let bytes = container.commit_to.map_or(Ok(0), commit)?;
        Ok(Done { work, bytes })
    }

    /// Turns a stop into a fault of the machine. Use this only for steps that build nothing.
    pub fn machine_fault(&self, stop: Stop) -> HostError {
        match stop {
            Stop::Machine(error) => error,
            Stop::Step => HostError::plain(String::from_iter(self.taken.iter().map(Step::fault))),
        }
    }

    fn common_mounts(&self, container: &Container<'_>, work: &Path) -> Result<Vec<Mount>, FsError> {
        let setup = &self.host.setup;
        let job = work.join("job");
        let out = work.join(OUT);
        let attended = if container.is_attended { "1" } else { "" };
        let own_distdir = distdir::own_folder(&setup.distdir).unwrap_or_default();
        container
            .files
            .clone()
            .set("attended", attended)
            .set("own_distdir", &own_distdir)
            .write(&job)?;
        fs::create_dir(&out)?;
        let distfiles = match container.kind {
            StepKind::Test => Mount::read_only,
            _ => Mount::writable,
        };
        let mut mounts = vec![
            Mount::read_only(&job, "/run/nvoverlay/job"),
            Mount::read_only(&self.overlay, "/run/nvoverlay/overlay"),
            distfiles(&setup.distdir, "/run/nvoverlay/distfiles"),
            Mount::writable(&work.join(EVENTS), "/run/nvoverlay/events"),
            Mount::writable(&out, "/run/nvoverlay/out"),
        ];
        let tree = setup.tree.iter();
        mounts.extend(tree.map(|tree| Mount::read_only(tree, TREE)));
        Ok(mounts)
    }

    fn follow(
        &self,
        command: Command,
        mut events: NewEvents<'_>,
        secrets: &Secrets,
    ) -> Result<Step, HostError> {
        let mut log = self.transcript.open_log()?;
        let mut log_error = None;
        let mut excerpt = Excerpt::default();
        let deadline = Instant::now() + self.limit.saturating_sub(self.spent);
        let ending = child::follow(command, deadline, |line| {
            let news = events.read().iter();
            news.filter_map(|event| Progress::of(event, &self.subject))
                .for_each(self.progress);
            let line = secrets.hide(line);
            if log_error.is_none() {
                log_error = log.write_all(&line).err();
            }
            excerpt.read(&line);
            (self.progress)(Progress::Output(line));
        })?;
        log_error.map_or(Ok(()), Err).at(&self.transcript.log)?;
        Ok(Step {
            ending: match ending {
                child::ChildEnd::Exited(status) => ending_of(status),
                child::ChildEnd::TimedOut => Ending::TimedOut(self.limit),
                child::ChildEnd::Interrupted => Ending::Interrupted,
            },
            events: events.finish()?,
            excerpt,
        })
    }

    fn attend(
        &self,
        mut command: Command,
        events: NewEvents<'_>,
        secrets: &Secrets,
        out: &Path,
    ) -> Result<Step, HostError> {
        let status = child::attend(&mut command)?;
        let path = out.join("attended.log");
        let mut log = self.transcript.open_log()?;
        let mut excerpt = Excerpt::default();
        for line in BufReader::new(fs::open(&path, u64::from(u32::MAX))?).split(b'\n') {
            let mut line = secrets.hide(&line.at(&path)?);
            line.push(b'\n');
            log.write_all(&line).at(&self.transcript.log)?;
            excerpt.read(&line);
        }
        Ok(Step {
            ending: ending_of(status),
            events: events.finish()?,
            excerpt,
        })
    }
}

fn ending_of(status: ExitStatus) -> Ending {
    match status.code() {
        Some(0) => Ending::Succeeded,
        Some(KILLED) | None => Ending::Killed,
        Some(_) => Ending::Failed,
    }
}

/// Adds a fault to a step whose container never started. Every step begins with an event, so a step with no events
/// never started, and its log has only the container engine's error.
fn with_start_fault(mut step: Step) -> Step {
    if step.ending == Ending::Failed && step.events.is_empty() {
        let problem = step.fault();
        let remedy = remedy(&problem).map(str::to_owned);
        let message = HostError { problem, remedy }.to_string();
        step.events.push(Event::Fault { message });
    }
    step
}
