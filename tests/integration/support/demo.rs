//! A project with the Catch2 package of `tests/fixtures/catch-demo`, for `nvoverlay test`.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::Value;

use super::{Project, Ran, repository, rig, run};

pub struct Demo(pub Project);

impl std::ops::Deref for Demo {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Demo {
    pub const SPEC: &str = "specs/app-misc/catch-demo/package.yaml";

    pub fn new() -> Self {
        let demo = Self(Project::empty());
        let spec =
            std::fs::read_to_string(repository().join("tests/fixtures/catch-demo/package.yaml"))
                .unwrap();
        demo.write(
            Self::SPEC,
            spec.replace("http://SERVER", &demo.server.url()),
        );
        demo.release("1.0");
        demo
    }

    /// Locks one more version. Its archive is on the server, and not in DISTDIR.
    pub fn release(&self, version: &str) {
        let mut tar = Command::new("tar");
        tar.args([
            "-cz",
            &format!("--transform=s/^catch-demo/&-{version}/"),
            "-C",
        ])
        .arg(repository().join("tests/fixtures"));
        self.server.put(
            &format!("/catch-demo-{version}.tar.gz"),
            tar.arg("catch-demo").output().unwrap().stdout,
        );
        self.bash("nvoverlay bump catch-demo && rm $DISTDIR/*").ok();
    }

    pub fn setup(engine: &str) -> Vec<String> {
        let rig = rig().display().to_string();
        let image = if engine == "bubblewrap" {
            format!("{rig}/root")
        } else {
            "localhost/nvoverlay-rig".to_owned()
        };
        [
            ("engine", engine.to_owned()),
            ("image", image),
            ("tree", format!("{rig}/gentoo")),
            ("driver-dir", format!("{rig}/driver")),
        ]
        .map(|(flag, value)| format!("--{flag}={value}"))
        .into()
    }

    pub fn test_command(&self, engine: &str, arguments: &[&str]) -> Command {
        let mut command = self.command(&["test"]);
        command.args(self.0.setup(engine)).args(arguments);
        command
    }

    pub fn test(&self, engine: &str, arguments: &[&str]) -> Ran {
        run(&mut self.test_command(engine, arguments))
    }
}

impl Project {
    /// Adds an ebuild to this project's own copy of the ::gentoo repository.
    pub fn add_to_gentoo(&self, name: &str, body: &str) {
        let tree = self.outside("gentoo");
        if !tree.exists() {
            run(Command::new("cp")
                .arg("-r")
                .arg(rig().join("gentoo"))
                .arg(&tree))
            .ok();
        }
        let head = "EAPI=8\nDESCRIPTION=Planted\nSLOT=0\nKEYWORDS=\"amd64\"\nS=${WORKDIR}\n";
        self.write(
            &format!("../gentoo/app-misc/{name}/{name}-1.ebuild"),
            format!("{head}{body}\n"),
        );
    }

    /// Returns the options that run cells in the test environment, with the project's own ::gentoo if it has one.
    pub fn setup(&self, engine: &str) -> Vec<String> {
        if engine == "bubblewrap" {
            self.warm_cache();
        }
        let mut setup = Demo::setup(engine);
        if self.outside("gentoo").exists() {
            setup.retain(|option| !option.starts_with("--tree"));
            setup.push("--tree=../gentoo".to_owned());
        }
        setup
    }
}

/// Returns the outcome of each test, by the test's name.
pub fn outcomes(cell: &Value) -> BTreeMap<&str, &str> {
    let tests = cell["suites"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|suite| suite["tests"].as_array().unwrap());
    tests
        .map(|test| {
            (
                test["name"].as_str().unwrap(),
                test["outcome"].as_str().unwrap(),
            )
        })
        .collect()
}
