//! Helpers that the tests share: scratch projects, a web server, and the test environment's Gentoo-like system.

mod archives;
pub mod bench;
mod bot;
mod demo;
mod feeds;
pub mod hand_written;
mod index;
mod lab;
mod matrix;
mod project;
mod runs;
mod server;
mod sources;
mod system;
mod user;
mod warm_cache;

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub use archives::packed;
pub use bot::{Bot, Engine, PACKAGES};
pub use demo::{Demo, outcomes};
pub use feeds::{SOURCE_SPEC, redistrib, redistrib_for_both, sha256};
pub use index::{Upload, metadata};
pub use lab::Lab;
pub use matrix::{Matrix, Planted};
pub use project::Project;
pub use server::{Reply, Server};
pub use system::{System, stack_project};
pub use user::{CHOOSE, TOOLKIT};

pub fn repository() -> &'static Path {
    env!("CARGO_MANIFEST_DIR").as_ref()
}

pub fn rig() -> PathBuf {
    std::env::var_os("NVOVERLAY_RIG")
        .expect("NVOVERLAY_RIG is not set: use tests/run")
        .into()
}

/// Checks whether this is a run of `tests/run --long`.
pub fn is_long() -> bool {
    std::env::var_os("NVOVERLAY_LONG").is_some()
}

/// Takes the first few cases, or all of them in a long run.
pub fn some<T>(few: usize, cases: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    cases
        .into_iter()
        .take(if is_long() { usize::MAX } else { few })
}

/// Makes a temporary folder that Portage's build user can enter.
pub fn scratch() -> tempfile::TempDir {
    use std::os::unix::fs::PermissionsExt;
    tempfile::Builder::new()
        .prefix("nvoverlay-test")
        .permissions(PermissionsExt::from_mode(0o755))
        .tempdir()
        .unwrap()
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// The exit status and the output of a finished command.
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

pub fn run(command: &mut Command) -> Ran {
    command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"))
        .into()
}

pub fn start(mut command: Command) -> Child {
    command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

pub fn finish(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

impl Ran {
    fn all(&self) -> String {
        let all = format!("{}\n{}", self.stdout, self.stderr);
        all[all.ceil_char_boundary(all.len().saturating_sub(6000))..].to_owned()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.all());
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}",
            self.all()
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} in:\n{}",
            self.all()
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error} in:\n{}", self.all()))
    }
}
