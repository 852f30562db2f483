//! A bot's clone of a project with the packages of `tests/fixtures/nights`, its remote, and upstream's pages.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use serde_json::Value;

use super::{Project, Ran, repository, run};

/// The usual packages: a library, its consumer, and a package that keeps every release.
pub const PACKAGES: [(&str, &str); 3] = [
    ("base", "releases: {keep: 1}"),
    ("user", "releases: {keep: 1}\nrdepend: app-misc/base"),
    ("solo", "releases: {series: 2}"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    Double,
    /// Real Portage, under bubblewrap.
    Real,
}

pub struct Bot {
    project: Project,
    engine: Engine,
    /// The GPUs, in the format of `FAKE_GPUS` for the fake nvidia-smi.
    pub gpus: &'static str,
    /// The files that each package's page lists.
    pages: RefCell<BTreeMap<String, BTreeSet<String>>>,
}

impl std::ops::Deref for Bot {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Bot {
    pub fn new(engine: Engine) -> Self {
        Self::with(engine, &PACKAGES)
    }

    /// Makes a bot with a chain of packages, in which each package needs the previous package.
    pub fn chain(engine: Engine, length: usize) -> Self {
        let package = |place: usize| {
            let needs = place
                .checked_sub(1)
                .map(|it| format!("\nrdepend: app-misc/{}", Self::link(it)));
            (
                Self::link(place),
                format!("releases: {{keep: 1}}{}", needs.unwrap_or_default()),
            )
        };
        let all = Vec::from_iter((0..length).map(package));
        Self::with(
            engine,
            &Vec::from_iter(all.iter().map(|(name, more)| (&**name, &**more))),
        )
    }

    /// Returns the name of the package at this place in a chain.
    pub fn link(place: usize) -> String {
        format!("p{place:02}")
    }

    /// Makes a bot with these packages. Each has a name and more lines for its spec.
    /// Version 1.0 of each package is published and pushed.
    pub fn with(engine: Engine, packages: &[(&str, &str)]) -> Self {
        let bot = Self::bare(engine);
        for (name, more) in packages {
            bot.add_spec(name, more);
            bot.release(name, "1.0", "good");
        }
        bot.run("bump").ok();
        bot.started()
    }

    /// Returns a project that has no package and no commit yet.
    pub fn bare(engine: Engine) -> Self {
        Self {
            project: Project::empty(),
            engine,
            gpus: "9.0",
            pages: RefCell::default(),
        }
    }

    pub fn add_spec(&self, name: &str, more: &str) {
        let spec = include_str!("../../fixtures/nights/package.yaml");
        let spec = spec.replace("http://SERVER", &self.server.url());
        let folder = format!("specs/app-misc/{name}");
        self.write(
            &format!("{folder}/package.yaml"),
            spec.replace("NAME", name) + more + "\n",
        );
        self.write(
            &format!("{folder}/files/check.sh"),
            include_str!("../../fixtures/nights/check.sh"),
        );
    }

    /// Commits, publishes and pushes the project as it is.
    pub fn started(mut self) -> Self {
        self.project = self.project.committed();
        self.bash(
            "mkdir ../store; git init -qb main --bare ../remote; git remote add origin ../remote
            nvoverlay publish; git push -q origin main sync",
        )
        .ok();
        self
    }

    /// Makes a release for both platforms. `behaviour` is a word that `check.sh` knows.
    pub fn release(&self, name: &str, version: &str, behaviour: &str) {
        for platform in ["amd64", "arm64"] {
            self.upload(name, version, platform, behaviour);
            self.announce(name, version, platform);
        }
    }

    pub fn upload(&self, name: &str, version: &str, platform: &str, behaviour: &str) {
        let path = format!("/{name}/{name}-{version}-{platform}.tar.gz");
        self.server.put_archive(&path, behaviour);
    }

    pub fn announce(&self, name: &str, version: &str, platform: &str) {
        let mut pages = self.pages.borrow_mut();
        let files = pages.entry(name.to_owned()).or_default();
        files.insert(format!(
            "<a href=\"{name}-{version}-{platform}.tar.gz\"></a>\n"
        ));
        self.server
            .put(&Self::page(name), String::from_iter(files.clone()));
    }

    pub fn page(name: &str) -> String {
        format!("/{name}/index.html")
    }

    /// Sets the conditions of the machine, as lines that `check.sh` and the fake container engine look for.
    pub fn weather(&self, lines: &[&str]) {
        self.write("../distfiles/weather", lines.join("\n") + "\n");
    }

    /// Builds an nvoverlay command that has the bot's GPUs and container engine.
    pub fn equipped(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        self.equip(&mut command);
        match self.engine {
            Engine::Real => command.args(self.setup("bubblewrap")),
            Engine::Double => command.args(["--engine=docker", "--image=double"]),
        };
        command
    }

    fn equip(&self, command: &mut Command) {
        let doubles = repository().join("tests/doubles").display().to_string();
        let program = std::path::Path::new(env!("CARGO_BIN_EXE_nvoverlay"))
            .parent()
            .unwrap();
        let rest = std::env::var("PATH").unwrap();
        command
            .env(
                "PATH",
                format!("{doubles}/engine:{doubles}:{}:{rest}", program.display()),
            )
            .env("FAKE_GPUS", self.gpus)
            .env("DOUBLE_STORE", self.outside("store"));
    }

    /// Runs a command line in bash, as if a person had pasted it.
    pub fn paste(&self, line: &str) -> Ran {
        let mut bash = Command::new("bash");
        self.isolate(&mut bash);
        self.equip(&mut bash);
        run(bash.args(["-c", line]))
    }

    pub fn night_command(&self, arguments: &[&str]) -> Command {
        let usual = [
            "nightly",
            "--nights=../nights",
            "--push=origin",
            "--retries=0",
        ];
        self.equipped(&[&usual, arguments].concat())
    }

    pub fn night(&self) -> Ran {
        run(&mut self.night_command(&[]))
    }

    pub fn report(&self) -> Value {
        serde_json::from_str(&self.read("../nights/last/results.json")).unwrap()
    }

    /// Returns the releases in one of the last night's lists, as `name-version`.
    pub fn listed(&self, list: &str) -> Vec<String> {
        let name = |entry: &Value| {
            let text = |key: &str| entry[key].as_str();
            let version = text("version").or(text("label"));
            let whole = version.map(|version| format!("{}-{version}", text("package").unwrap()));
            whole
                .as_deref()
                .or(entry.as_str())
                .unwrap()
                .replace("app-misc/", "")
        };
        self.report()["night"][list]
            .as_array()
            .unwrap()
            .iter()
            .map(name)
            .collect()
    }

    /// Lists the versions that the fake container engine has compiled for a cell.
    pub fn builds(&self) -> Vec<String> {
        let log = std::fs::read_to_string(self.outside("store.builds")).unwrap_or_default();
        log.lines().map(str::to_owned).collect()
    }

    pub fn causes(&self) -> Vec<String> {
        let title = |cause: &Value| cause["title"].as_str().unwrap().to_owned();
        self.report()["causes"]
            .as_array()
            .unwrap()
            .iter()
            .map(title)
            .collect()
    }

    /// Lists the versions on the remote's `sync` branch, as `name-version`.
    pub fn published(&self) -> Vec<String> {
        let files = self
            .bash("git -C ../remote ls-tree -r --name-only sync app-misc")
            .ok()
            .stdout;
        let ebuilds = files
            .lines()
            .filter_map(|path| path.rsplit('/').next()?.strip_suffix(".ebuild"));
        ebuilds.map(str::to_owned).collect()
    }

    /// Runs `script` as a maintainer in a separate clone, and pushes the changes.
    pub fn maintain(&self, script: &str) {
        self.bash(&format!(
            "rm -rf ../theirs; git clone -q ../remote ../theirs; cd ../theirs
            git config user.name Maintainer; git config user.email maintainer@example.org
            {script}
            nvoverlay generate --in-place; git add -A; git commit -qm 'A change by hand'; git push -q"
        ))
        .ok();
    }
}
