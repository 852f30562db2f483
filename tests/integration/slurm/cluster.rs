//! A Slurm cluster for a single test, and a shared disk that is slow to show new files.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};

use crate::support::{Lab, Ran, repository, run, wait_until};

/// These lines of slurm.conf turn the limits of associations and QOS on.
pub const ACCOUNTING: &str =
    "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageEnforce=limits,qos\n";
pub const PASSES: &str = "test: {commands: {passes: 'true'}}";

/// The next free port. The tests have their own network, and the kernel assigns only higher ports.
static NEXT_PORT: AtomicU16 = AtomicU16::new(20000);

/// Makes a project with these packages. Each package has one test, which passes.
pub fn lab_with(packages: &[&str]) -> Lab {
    let lab = Lab::new(PASSES);
    for name in packages {
        lab.add(name, PASSES);
    }
    lab
}

pub struct Cluster<'a> {
    lab: &'a Lab,
    daemons: Child,
}

impl<'a> Cluster<'a> {
    /// Starts a cluster. `settings` are more lines for slurm.conf.
    /// `node` is bash code that changes the node's own mounts.
    pub fn start(lab: &'a Lab, settings: &str, node: &str) -> Self {
        Self::start_beside(std::process::id(), lab, settings, node)
    }

    /// Starts a cluster whose daemons share the mounts of `process`, and so know the same users.
    pub fn start_beside(process: u32, lab: &'a Lab, settings: &str, node: &str) -> Self {
        lab.write("../slurm/more.conf", settings);
        lab.write("../slurm/node.sh", node);
        let mut command = Command::new("nsenter");
        command.args(["--mount", &format!("--target={process}"), "env", "--chdir"]);
        command.args([
            lab.outside(""),
            repository().join("tests/rig/with-slurm.sh"),
        ]);
        command.env("SLURM_CONF", lab.outside("slurm/slurm.conf"));
        command.arg(NEXT_PORT.fetch_add(4, Ordering::Relaxed).to_string());
        command.arg(lab.outside("slurm"));
        command.args(["sh", "-c", "echo ready; cat"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut daemons = command.spawn().unwrap();
        let mut lines = BufReader::new(daemons.stdout.take().unwrap()).lines();
        let is_ready = lines.any(|line| line.unwrap() == "ready");
        assert!(is_ready, "{}", lab.bash("tail ../slurm/*.log").stdout);
        Self { lab, daemons }
    }

    fn conf(&self) -> PathBuf {
        self.lab.outside("slurm/slurm.conf")
    }

    #[track_caller]
    pub fn bash(&self, script: &str) -> String {
        let script = format!("export SLURM_CONF='{}'\n{script}", self.conf().display());
        self.lab.bash(&script).ok().stdout
    }

    /// Builds an nvoverlay command for this cluster. `arguments` are split at spaces.
    /// If they name no GPU, the cluster has one kind of GPU.
    pub fn command(&self, name: &str, arguments: &str) -> Command {
        let mut command = self.lab.command(&[name]);
        command.args(self.lab.setup("bubblewrap"));
        command.args((!arguments.contains("--slurm=")).then_some("--slurm=big=90"));
        command.args(arguments.split_whitespace());
        command.env("SLURM_CONF", self.conf());
        command.env("FAKE_GPUS", "9.0 8.6");
        command
    }

    pub fn test(&self, arguments: &str) -> Ran {
        run(&mut self.command("test", arguments))
    }

    /// Starts `nvoverlay test`, whose progress `wait_for_line` then reads.
    pub fn start_test(&self, arguments: &str) -> Child {
        let log = std::fs::File::create(self.lab.outside("progress")).unwrap();
        let mut command = self.command("test", arguments);
        command.stdout(Stdio::piped()).stderr(log).spawn().unwrap()
    }

    pub fn wait_for_line(&self, text: &str) {
        wait_until(text, || self.lab.read("../progress").contains(text));
    }

    /// Waits until the queue has exactly one job, whose name ends with `name`. Returns the job's id.
    pub fn only_job(&self, name: &str) -> String {
        let mut queue = String::new();
        wait_until(name, || {
            queue = self.bash("squeue --noheader --format='%i %j'");
            queue.lines().count() == 1 && queue.trim().ends_with(name)
        });
        queue.split(' ').next().unwrap().to_owned()
    }

    /// Releases a held job, and waits for its end.
    pub fn run_job(&self, id: &str) {
        self.bash(&format!("scontrol release {id}"));
        let line = format!("squeue --noheader --jobs={id}");
        wait_until("the job ended", || self.bash(&line).is_empty());
    }
}

impl Drop for Cluster<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let logs = "cat ../progress; kill -CONT $(cat ../slurm/slurmctld.pid); tail -n 8 ../slurm/*.log";
            eprintln!("{}", self.lab.bash(&format!("set +e; {logs}")).stdout);
        }
        // `wait` closes the input of the script's command, which makes the script stop its daemons.
        let _ = self.daemons.wait();
    }
}

/// One machine's view of the folder `disk`. Like NFS, the view remembers for a while that a file is missing.
pub struct SlowDisk {
    disk: PathBuf,
    pub view: PathBuf,
    server: Child,
}

impl SlowDisk {
    pub fn mount(lab: &Lab, view: &str, seconds: u32) -> Self {
        let (disk, view) = (lab.outside("disk"), lab.outside(view));
        for folder in [&disk, &view] {
            std::fs::create_dir_all(folder).unwrap();
        }
        let mut bindfs = Command::new("bindfs");
        bindfs.args(["-f", "-o", &format!("negative_timeout={seconds}")]);
        let server = bindfs.args([&disk, &view]).spawn().unwrap();
        let is_mounted = || run(Command::new("mountpoint").arg(&view)).code == Some(0);
        wait_until("the disk was mounted", is_mounted);
        Self { disk, view, server }
    }

    /// Hides a file, as if this machine had looked for the file just before another machine created it.
    #[track_caller]
    pub fn hide(&self, path: impl AsRef<Path>) {
        let (real, seen) = (self.disk.join(&path), self.view.join(&path));
        let away = self.disk.join("away");
        // The view may already remember the file as missing, and can forget that at any moment, so this step may
        // repeat.
        wait_until("the file stayed hidden", || {
            std::fs::rename(&real, &away).unwrap();
            wait_until("the file was missed", || !seen.exists());
            std::fs::rename(&away, &real).unwrap();
            !seen.exists()
        });
    }
}

impl Drop for SlowDisk {
    fn drop(&mut self) {
        run(Command::new("umount").arg("--lazy").arg(&self.view));
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
