//! Helpers that start the test runner with real frameworks, but without Portage.
//! Such a run is much faster than an emerge.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::Value;

use super::{Lab, Project, Ran, repository, rig, run};

/// The frameworks whose suites have several tests.
pub const FRAMEWORKS: [&str; 4] = ["catch2", "gtest", "pytest", "ctest"];

/// Bash functions for scripted tests.
/// The marks are in TMPDIR, because the test runner removes new files from the work folder.
const PRELUDE: &str = r#"
mark() { touch "${TMPDIR}/$1"; }
has() { test -e "${TMPDIR}/$1"; }
await() { until has "$1"; do sleep 0.02; done; }
"#;

/// A project whose folder `lab` has the compiled fixture. The test runner runs there, and sees the project as /mnt.
pub struct Bench {
    pub project: Project,
    suite: String,
}

impl Bench {
    /// Sets up the test suite `target` of `framework`. `variables` are bash assignments.
    pub fn new(framework: &str, target: &str, variables: &str) -> Self {
        let project = Project::empty();
        project.write("lab.tar.gz", Lab::archive());
        project.write("variables", variables);
        project.bash("tar xf lab.tar.gz; mkdir tmp").ok();
        let suite = format!("--framework {framework} {target}");
        Self { project, suite }
    }

    /// Sets up a test suite in which each test runs the bash `script`, with the test's name as `$1`.
    pub fn scripted(framework: &str, names: &str, script: &str) -> Self {
        let target = match framework {
            "catch2" => "bin/catch2",
            "gtest" => "bin/gtest",
            "pytest" => "test_scripted.py",
            "ctest" => ".",
            _ => &format!("{names} <<< 'cd /mnt/lab; bash -e script {names}'"),
        };
        let bench = Self::new(framework, target, &format!("LAB_SCRIPTED='{names}'"));
        let add = |name| format!("add_test({name} bash -e script {name})\n");
        let tests = String::from_iter(names.split(' ').map(add));
        bench.project.write("lab/CTestTestfile.cmake", tests);
        bench
            .project
            .write("lab/script", [PRELUDE, script].concat());
        bench
    }

    /// Runs bash in the test environment.
    /// The function `suite` replaces that shell with the test runner, and takes more options.
    pub fn bash(&self, script: &str) -> Ran {
        let mut bwrap = Command::new("bwrap");
        bwrap.arg("--ro-bind").arg(rig().join("root")).arg("/");
        bwrap.arg("--bind").arg(self.project.root()).arg("/mnt");
        let runner = repository().join("runner");
        bwrap.arg("--ro-bind").arg(runner).arg("/srv");
        let script = format!(
            "set -a; PATH=/usr/bin TMPDIR=/mnt/tmp GPU_TEST_WORK=/mnt/lab; . /mnt/variables; set +a; cd /mnt/lab
            suite() {{ exec python3 -I -B /srv --journal /mnt/journal run \"$@\" {}; }}
            {PRELUDE}{script}",
            self.suite
        );
        let options = "--dev /dev --proc /proc --unshare-pid --die-with-parent --clearenv";
        run(bwrap
            .args(options.split(' '))
            .args(["bash", "-ec", &script]))
    }

    #[track_caller]
    pub fn run(&self, options: &str) -> Ran {
        self.bash(&format!("suite --timeout 60s {options}")).ok()
    }

    /// Returns the journal's events of one kind.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let journal = self.project.read("journal");
        let lines = journal
            .lines()
            .map(|it| serde_json::from_str::<Value>(it).unwrap());
        lines.filter(|line| line["event"] == kind).collect()
    }

    /// Returns the outcome of each test in the order of the listing, and then the first line of each problem.
    pub fn outcomes(&self) -> Vec<String> {
        let text = |value: &Value| value.as_str().unwrap().lines().next().unwrap().to_owned();
        let latest = BTreeMap::from_iter(
            (self.events("attempt").iter()).map(|it| (it["test"].as_u64(), text(&it["outcome"]))),
        );
        let listed = self.events("listed");
        let count = listed
            .first()
            .map_or(0, |it| it["tests"].as_array().unwrap().len());
        let outcome = |test| {
            latest
                .get(&Some(test as u64))
                .map_or("not-run", String::as_str)
        };
        let mut outcomes = Vec::from_iter((0..count).map(outcome).map(str::to_owned));
        outcomes.extend(self.events("problem").iter().map(|it| text(&it["message"])));
        outcomes
    }

    /// Returns the message that explains a test's outcome.
    pub fn message(&self, test: u64) -> String {
        let attempts = self.events("attempt");
        let latest = attempts.iter().rfind(|it| it["test"] == test).unwrap();
        latest["message"].as_str().unwrap().to_owned()
    }
}

/// Checks the frameworks in parallel, because their tests mostly wait.
/// Each thread is named after its framework, so a failure shows that name.
pub fn for_each(frameworks: &[&str], check: impl Fn(&str) + Sync) {
    std::thread::scope(|scope| {
        for framework in frameworks {
            let thread = std::thread::Builder::new().name((*framework).to_owned());
            thread.spawn_scoped(scope, || check(framework)).unwrap();
        }
    });
}
