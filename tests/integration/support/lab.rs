//! A project with the package of `tests/fixtures/lab`.
//! The package emerges quickly, because its tests are already compiled.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use serde_json::Value;

use super::{Project, Ran, outcomes, repository, rig, run};

const BUILD: &str = "cp -r /mnt /tmp/lab && cd /tmp/lab && mkdir bin
    g++ catch2.cpp -o bin/catch2 -lCatch2Main -lCatch2
    g++ many.cpp -o bin/many -lCatch2Main -lCatch2
    g++ duplicates.cpp -o bin/duplicates -lCatch2
    g++ gtest.cpp -o bin/gtest -lgtest_main -lgtest
    strip bin/* && tar -C /tmp -c lab | gzip -1";

pub struct Lab(pub Project);

impl std::ops::Deref for Lab {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

fn sources() -> PathBuf {
    repository().join("tests/fixtures/lab")
}

impl Lab {
    pub const ARCHIVE: &str = "/lab-1.0.tar.gz";

    pub fn archive() -> &'static [u8] {
        static ARCHIVE: OnceLock<Vec<u8>> = OnceLock::new();
        ARCHIVE.get_or_init(|| {
            let mut bwrap = Command::new("bwrap");
            bwrap
                .arg("--ro-bind")
                .args([rig().join("root"), "/".into()]);
            bwrap.arg("--ro-bind").args([sources(), "/mnt".into()]);
            bwrap.args([
                "--dev",
                "/dev",
                "--tmpfs",
                "/tmp",
                "--clearenv",
                "--setenv",
                "PATH",
                "/usr/bin",
            ]);
            let output = bwrap.args(["bash", "-ec", BUILD]).output().unwrap();
            assert!(
                output.status.success(),
                "{}",
                String::from_utf8_lossy(&output.stderr)
            );
            output.stdout
        })
    }

    /// Makes the project. `more` is the rest of the package's spec.
    pub fn new(more: &str) -> Self {
        let lab = Self(Project::empty());
        lab.server.put(Self::ARCHIVE, Self::archive());
        lab.add("lab", more);
        lab
    }

    /// Writes the spec of a package in app-misc with the same sources, and generates its ebuild.
    pub fn add(&self, name: &str, more: &str) {
        let spec = std::fs::read_to_string(sources().join("package.yaml")).unwrap();
        let spec = spec.replace("http://SERVER", &self.server.url());
        self.write(
            &format!("specs/app-misc/{name}/package.yaml"),
            format!("{spec}{more}\n"),
        );
        self.bash(&format!(
            "nvoverlay bump {name}; nvoverlay generate --in-place; rm -f $DISTDIR/*"
        ))
        .ok();
    }

    pub fn test_command(&self, arguments: &[&str]) -> Command {
        self.matrix_command("bubblewrap", &[&["app-misc/lab"], arguments].concat())
    }

    pub fn matrix_command(&self, engine: &str, arguments: &[&str]) -> Command {
        let mut command = self.command(&["test"]);
        command.args(self.setup(engine)).args(arguments);
        command
    }

    /// Runs the project's only cell, and checks that emerge's own result agrees with the verdict.
    #[track_caller]
    pub fn test(&self, arguments: &[&str]) -> Ran {
        let ran = run(&mut self.test_command(arguments));
        let merged = "grep -q '\"merged\".*app-misc/lab-' results/cells/*/build.events";
        let died = "grep -qs '\"died\"' results/cells/*/test.events";
        let merged = self.bash(&format!("{merged} && ! {died}")).code == Some(0);
        let is_green = matches!(self.cell()["verdict"].as_str(), Some("passed" | "built"));
        assert_eq!(merged, is_green, "{}{}", ran.stdout, ran.stderr);
        ran
    }

    /// Runs only the tests with one of these words in their name.
    #[track_caller]
    pub fn test_only(&self, words: &str) -> Ran {
        let filters = Vec::from_iter(words.split(' ').map(|word| format!("--filter=*{word}*")));
        self.test(&Vec::from_iter(filters.iter().map(String::as_str)))
    }

    pub fn cell(&self) -> Value {
        self.results()["cells"][0].take()
    }

    pub fn outcomes(&self) -> BTreeMap<String, String> {
        let cell = self.cell();
        let owned = |(name, outcome): (&str, &str)| (name.to_owned(), outcome.to_owned());
        outcomes(&cell).into_iter().map(owned).collect()
    }

    /// Returns the cell's verdict, and the blame, phase and package of its failure.
    pub fn cause(&self) -> String {
        let cell = self.cell();
        let failure = &cell["failure"];
        let parts = [
            &cell["verdict"],
            &failure["blame"],
            &failure["phase"],
            &failure["package"],
        ];
        Vec::from_iter(parts.into_iter().filter_map(Value::as_str)).join(" ")
    }
}
