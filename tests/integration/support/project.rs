//! A project in a scratch folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Ran, Server, repository, run, scratch};

const HOSTS: [&str; 5] = [
    "https://developer.download.nvidia.com",
    "https://developer.nvidia.com",
    "https://api.github.com",
    "https://github.com",
    "https://raw.githubusercontent.com",
];

pub struct Project {
    folder: tempfile::TempDir,
    /// The server that mirrors every upstream host.
    pub server: Server,
}

impl Project {
    fn blank() -> Self {
        let project = Self {
            folder: scratch(),
            server: Server::new(),
        };
        std::fs::create_dir(project.root()).unwrap();
        project
    }

    /// Copies an overlay that has no project yet.
    pub fn copy_of(overlay: &Path) -> Self {
        let project = Self::blank();
        let identity = "git config user.name Tester && git config user.email tester@example.org";
        let copy = format!("cp -a '{}'/. . && rm -rf .git", overlay.display());
        project
            .bash(&format!(
                "{copy} && git init -qb main && {identity} && git add -A && git commit -qm Theirs"
            ))
            .ok();
        project
    }

    fn init(arguments: &[&str]) -> Self {
        let project = Self::blank();
        run(project.command(&["init", "."]).args(arguments)).ok();
        project
    }

    pub fn empty() -> Self {
        Self::init(&["--empty"])
    }

    /// Makes the project that `init` currently gives. A test of this project must pass whichever versions are locked.
    pub fn shipped() -> Self {
        Self::init(&[])
    }

    /// Makes a project with the shipped specs and the versions in `tests/fixtures/frozen`, which no bump changes.
    pub fn frozen() -> Self {
        let project = Self::shipped();
        for (path, bytes) in Self::files_of(&repository().join("tests/fixtures/frozen")) {
            std::fs::write(project.path("specs").join(path), bytes).unwrap();
        }
        project
    }

    /// Makes a project whose only package is `app-misc/demo`, locked at 1.0.
    pub fn with_demo(spec: &str) -> Self {
        let project = Self::empty();
        project.write("specs/app-misc/demo/package.yaml", super::SOURCE_SPEC);
        project.server.put_archive(
            "/example/demo/archive/refs/tags/v1.0.tar.gz",
            "the first release",
        );
        project.run("bump demo --to 1.0").ok();
        project.write("specs/app-misc/demo/package.yaml", spec);
        project
    }

    /// Serves these as all the tags of `example/demo`, each with its archive.
    pub fn serve_tags(&self, tags: &[&str]) {
        self.server.put_tags("example/demo", tags);
        for tag in tags {
            let content = if *tag == "v1.0" {
                "the first release"
            } else {
                tag
            };
            self.server.put_archive(
                &format!("/example/demo/archive/refs/tags/{tag}.tar.gz"),
                content,
            );
        }
    }

    pub fn root(&self) -> PathBuf {
        self.outside("project")
    }

    /// Returns a path beside the project's folder.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root().join(path)
    }

    /// Sets a command up so that it sees nothing of the user's home, and only fake GPUs.
    pub fn isolate(&self, command: &mut Command) {
        let path = format!(
            "{}/tests/doubles:{}",
            repository().display(),
            std::env::var("PATH").unwrap()
        );
        command
            .current_dir(self.root())
            .env("PATH", path)
            .env("HOME", self.folder.path())
            .env("NO_PROXY", "127.0.0.1");
        command
            .env("XDG_CACHE_HOME", self.outside("cache"))
            .env("DISTDIR", self.outside("distfiles"))
            .env("PIP_INDEX_URL", format!("{}/simple", self.server.url()));
        for name in [
            "GITHUB_TOKEN",
            "CUDA_VISIBLE_DEVICES",
            "XDG_CONFIG_HOME",
            "CLICOLOR_FORCE",
        ] {
            command.env_remove(name);
        }
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("GIT_")) {
            command.env_remove(name);
        }
    }

    pub fn mirrors(&self) -> Vec<String> {
        HOSTS
            .iter()
            .map(|host| format!("--mirror={host}={}", self.server.url()))
            .collect()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nvoverlay"));
        self.isolate(&mut command);
        command.args(arguments).args(self.mirrors());
        command
    }

    /// Runs nvoverlay with the arguments in `line`, which is split at spaces.
    pub fn run(&self, line: &str) -> Ran {
        run(&mut self.command(&line.split_whitespace().collect::<Vec<_>>()))
    }

    /// Runs bash in the project's folder. There, `nvoverlay` starts the program with the test server as its mirror.
    pub fn bash(&self, script: &str) -> Ran {
        let mut command = Command::new("bash");
        self.isolate(&mut command);
        let function = format!(
            "nvoverlay() {{ '{}' \"$@\" {}; }}",
            env!("CARGO_BIN_EXE_nvoverlay"),
            self.mirrors().join(" ")
        );
        run(command.args(["-eo", "pipefail", "-c", &format!("{function}\n{script}")]))
    }

    /// Makes the project a git repository, with everything generated and committed.
    pub fn committed(self) -> Self {
        let identity = "git config user.name Tester && git config user.email tester@example.org";
        self.bash(&format!(
            "nvoverlay generate && git init -qb main && {identity} && git add -A && git commit -qm Start"
        ))
        .ok();
        self
    }

    /// Asserts that a fresh clone passes `check` at each commit that changes the specs.
    #[track_caller]
    pub fn has_only_whole_commits(&self) {
        let script = "clone=$(mktemp -dp ..); git clone -q . $clone; cd $clone
            for commit in $(git rev-list HEAD -- specs); do git checkout -q $commit; git log -1 --oneline; nvoverlay check; done";
        self.bash(script).ok().says("is current");
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        assert!(self.read(path).contains(from), "{path} has no {from:?}");
        self.write(path, self.read(path).replace(from, to));
    }

    pub fn append(&self, path: &str, text: &str) {
        self.write(path, self.read(path) + text);
    }

    /// Returns the files of the specs, the locks and the overlay.
    pub fn contents(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut all = Self::files_of(&self.root());
        all.retain(|path, _| path.starts_with("specs") || path.starts_with("overlay"));
        all
    }

    pub fn files_of(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
        let files = walkdir::WalkDir::new(folder)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        files
            .map(|file| {
                (
                    file.path().strip_prefix(folder).unwrap().to_owned(),
                    std::fs::read(file.path()).unwrap(),
                )
            })
            .collect()
    }

    /// Returns the versions in a package's lock.
    pub fn locked(&self, package: &str) -> String {
        let lock: serde_json::Value =
            serde_json::from_str(&self.read(&format!("specs/{package}/lock.json"))).unwrap();
        let versions = lock["releases"]
            .as_array()
            .unwrap()
            .iter()
            .map(|release| release["version"].as_str().unwrap());
        versions.collect::<Vec<_>>().join(" ")
    }
}
