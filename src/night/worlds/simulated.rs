//! The feeds and the machine of a simulated world, in memory. They implement the traits `Bumper` and `Lab`.

use std::collections::BTreeMap;

use itertools::join;
use serde_json::json;

use super::model::{self, Bound, Flaw, Installed, Kind, Number, State, Weather, World, name, text};
use crate::bump::{Proposal, policy};
use crate::cuda::Gpu;
use crate::execute::HostError;
use crate::gentoo::{Digest, PackageName, Version, split_version};
use crate::lock::Lock;
use crate::night::NightError;
use crate::night::intake::Bumper;
use crate::night::lab::{Lab, Manner};
use crate::plan::{Planned, Question};
use crate::project::{ProjectError, Snapshot, Workspace};
use crate::results::{Blame, CellResult, Failure, Outcome, Phase, Suite, Test, Verdict};
use crate::sample::{self, Draft, SOURCE};
use crate::spec::{Description, Framework, Project};
use crate::sys::Files;

fn place(package: &str) -> usize {
    package.trim_start_matches("a/p").parse().unwrap()
}

fn number(version: &Version) -> Number {
    let text = version.to_string();
    let (major, minor) = text.split_once('.').unwrap();
    (major.parse().unwrap(), minor.parse().unwrap())
}

pub fn state_of(snapshot: &Snapshot) -> State {
    let all = snapshot.catalog.all();
    all.map(|it| (place(&it.package), number(&it.version)))
        .collect()
}

/// Returns a package's dependencies as ebuild text. The text does not show what the package needs through a package of
/// ::gentoo.
fn dependencies(package: &model::Package) -> String {
    let atom = |need: &model::Need| match need.bound {
        Bound::ThroughGentoo => "b/bridge".to_owned(),
        _ => need.atom("a"),
    };
    join(package.needs.iter().map(atom), " ")
}

pub struct Upstream<'a> {
    pub world: &'a World,
    pub night: usize,
}

impl Upstream<'_> {
    pub fn at_first(&self) -> Snapshot {
        let first = self.world.at_first();
        let mut draft = Draft::default();
        for (at, package) in self.world.packages.iter().enumerate() {
            let (needs, policy) = (dependencies(package), package.policy());
            let spec = format!(
                "{SOURCE}test: {{commands: {{own: 'true'}}}}\nrdepend: '{needs} b/libc'\n{policy}"
            );
            if package.kind != Kind::HandWritten {
                draft = draft.with(
                    &name(at),
                    &spec,
                    &join(model::versions(&first, at).map(text), ","),
                );
            }
        }
        let sample::Sample { project, locks } = draft.load();
        self.generate(Workspace { project, locks }).unwrap()
    }
}

impl Bumper for Upstream<'_> {
    /// Takes the newest release of each series that is not held.
    fn propose(
        &self,
        project: &Project,
        owner: &PackageName,
        lock: &Lock,
        _: Option<&Version>,
    ) -> Result<Proposal, ProjectError> {
        let package = &self.world.packages[place(owner)];
        let rules = &project.packages[owner].base.releases;
        let locked = Vec::from_iter(lock.versions().cloned());
        let mut newest = BTreeMap::new();
        for (version, it) in &package.releases {
            let release = sample::release(owner.name(), &text(*version));
            if it.night <= Some(self.night)
                && policy::is_upgrade(rules, &release.version, &locked)
                && lock.hold(&release.version).is_none()
            {
                newest.insert(package.series(*version), release);
            }
        }
        let mut proposal = Proposal {
            lock: lock.clone(),
            standing_holds: lock.held.clone(),
            ..Proposal::default()
        };
        newest.into_values().for_each(|it| proposal.lock.insert(it));
        Ok(proposal)
    }

    fn generate(&self, workspace: Workspace) -> Result<Snapshot, ProjectError> {
        let locks = workspace.locks.iter();
        let ebuilds = locks.flat_map(|(owner, lock)| lock.versions().map(move |it| (owner, it)));
        let path = |(owner, version): (&PackageName, _)| {
            format!("{owner}/{}-{version}.ebuild", owner.name())
        };
        let mut overlay = Files::from_iter(ebuilds.map(|it| (path(it), Vec::new())));
        for (at, package) in self.world.packages.iter().enumerate() {
            if package.kind == Kind::HandWritten {
                let text = format!(
                    "SLOT=0\nKEYWORDS=\"~amd64 ~arm64\"\nRDEPEND=\"{}\"",
                    dependencies(package)
                );
                overlay.insert(format!("a/p{at}/p{at}-1.0.ebuild"), text.into());
            }
        }
        Ok(Snapshot::of_files(workspace, overlay)?)
    }
}

/// A machine with one GPU and a cache of results.
pub struct Machine<'a> {
    world: &'a World,
    night: usize,
    /// The number of builds tonight.
    builds: usize,
    /// The last result for each fingerprint, and the number of runs that had it.
    cache: BTreeMap<String, (CellResult, usize)>,
}

impl<'a> Machine<'a> {
    pub fn new(world: &'a World) -> Self {
        Self {
            world,
            night: 0,
            builds: 0,
            cache: BTreeMap::new(),
        }
    }

    pub fn begin(&mut self, night: usize) {
        (self.night, self.builds) = (night, 0);
    }

    fn run_one(&mut self, snapshot: &Snapshot, planned: &Planned, manner: &Manner) -> CellResult {
        let mut result = sample::result(planned);
        if let Manner::Refuse(_) = manner {
            return stopped(result, Phase::Preflight, Blame::Environment, None);
        }
        // An update test always passes, because no world has a flaw that only an update would show.
        if planned.update.is_some() {
            return result;
        }
        let Some(installed) = self.resolve(snapshot, &mut result) else {
            return stopped(result, Phase::Resolve, Blame::Package, None);
        };
        let flaws = installed
            .iter()
            .map(|(it, v)| self.world.packages[*it].releases[v].flaw);
        let meets_fault =
            self.night == 0 && flaws.into_iter().any(|it| it == Flaw::MeetsAFaultOfGentoo);
        let key = format!(
            "{:?} {} {installed:?} {meets_fault}",
            planned.id, planned.build.inputs
        );
        let (earlier, runs) = self.cache.get(&key).cloned().unzip();
        if let Some(earlier) = earlier.clone().filter(|_| *manner == Manner::Reuse) {
            return CellResult {
                reused: true,
                provenance: crate::results::Provenance {
                    indirect_inputs: result.provenance.indirect_inputs,
                    ..earlier.provenance
                },
                ..earlier
            };
        }

        let runs = runs.unwrap_or(0);
        let is_built =
            earlier.is_some_and(|it| it.failure.is_none_or(|it| it.phase == Phase::Test));
        let mut result = self.build_and_test(result, &installed, is_built, runs);
        if result.is_conclusive() {
            result.provenance.fingerprint = Some(Digest::sha256(&key));
            let runs = runs + usize::from(result.gpu_seconds.is_some());
            self.cache.insert(key, (result.clone(), runs));
        }
        result
    }

    /// Chooses dependencies as Portage would: takes the newest versions that fit the cell's pins.
    fn resolve(&self, snapshot: &Snapshot, result: &mut CellResult) -> Option<Installed> {
        let cell = &mut result.cell;
        let own = place(&cell.package);
        let all = self
            .world
            .installations((own, number(&cell.version)), &state_of(snapshot));
        let has_pins = |it: &Installed| {
            cell.dependencies
                .iter()
                .all(|(p, v)| it.get(&place(p)) == Some(&number(v)))
        };
        let installed = all.into_iter().rfind(has_pins)?;
        for (package, version) in &installed {
            let needs = self.world.packages[*package].needs.iter();
            let links = needs.filter(|it| it.bound == Bound::ThroughGentoo);
            result
                .provenance
                .indirect
                .extend(links.map(|it| it.atom("a").parse().unwrap()));
            if *package != own {
                cell.dependencies.insert(
                    sample::package(&name(*package)),
                    text(*version).parse().unwrap(),
                );
            }
        }
        let from = &mut result.provenance;
        from.indirect_inputs = snapshot.catalog.inputs_behind(&from.indirect);
        Some(installed)
    }

    fn build_and_test(
        &mut self,
        mut result: CellResult,
        installed: &Installed,
        is_built: bool,
        runs: usize,
    ) -> CellResult {
        let own = place(&result.cell.package);
        let weather = self.world.weather[self.night];
        if !is_built {
            self.builds += 1;
            if weather == Weather::FullDisk(self.builds - 1) {
                return stopped(result, Phase::Compile, Blame::Environment, None);
            }
            let crash = (weather == Weather::CompilerCrash(self.builds - 1)).then_some(own);
            if let Some(failed) = self.world.build_failure(installed, self.night).or(crash) {
                let blame = if failed == own {
                    Blame::Package
                } else {
                    Blame::Dependency
                };
                let package = format!("a/{}-{}", name(failed), text(installed[&failed]));
                let mut result = stopped(result, Phase::Compile, blame, Some(package));
                result.failure.as_mut().unwrap().message =
                    format!("the compiler crashed: {crash:?}");
                return result;
            }
        }
        if result.cell.build_only {
            return result;
        }
        if weather == Weather::NoDriver {
            return stopped(result, Phase::Preflight, Blame::Environment, None);
        }

        let failing = self.world.failing_tests(own, installed);
        let names = ["own", "old", "wobbly", "steady"]
            .map(str::to_owned)
            .into_iter();
        let mut suite = Suite::new("tests".to_owned(), Framework::Command);
        for name in names.chain(
            self.world.packages[own]
                .needs
                .iter()
                .map(|it| name(it.package)),
        ) {
            let outcome = match failing.iter().find(|it| it.0 == name) {
                _ if weather == Weather::GpuGivesWrongResults => Outcome::Failed,
                Some(_) if name == "wobbly" && runs % 2 == 1 => Outcome::Passed,
                Some((_, how)) => serde_json::from_value(json!(how)).unwrap(),
                None => Outcome::Passed,
            };
            suite.tests.push(Test {
                outcome,
                ..Test::not_run(name)
            });
        }
        let has_failed = suite.tests.iter().any(|it| it.outcome.is_failure());
        (result.suites, result.gpu_seconds, result.verdict) =
            (vec![suite], Some(1.0), Verdict::Passed);
        if has_failed {
            return stopped(result, Phase::Test, Blame::Package, None);
        }
        result
    }
}

fn stopped(result: CellResult, phase: Phase, blame: Blame, package: Option<String>) -> CellResult {
    let is_machine = blame == Blame::Environment;
    CellResult {
        verdict: if is_machine {
            Verdict::Environment
        } else {
            Verdict::Failed
        },
        failure: Some(Failure {
            phase,
            package,
            blame: Some(blame),
            message: String::new(),
        }),
        ..result
    }
}

impl Lab for Machine<'_> {
    fn gpus(&self) -> Vec<Gpu> {
        vec![Gpu::with_any_driver("90".parse().unwrap())]
    }

    fn describe(
        &self,
        _: &Snapshot,
        questions: &[Question],
    ) -> Result<Vec<Description>, HostError> {
        let describe = |question: &Question| {
            let cpv = question.atom[1..].split("::").next().unwrap();
            let package = &self.world.packages[place(split_version(cpv).unwrap().0)];
            let read = json!({
                "cpv": cpv, "slot": "0", "keywords": "~amd64 ~arm64", "flags": {}, "required_use": "",
                "restrict": "", "defined_phases": "test", "bdepend": "", "depend": "", "idepend": "", "pdepend": "", "src_uri": "",
                "rdepend": dependencies(package).replace("${PV}", "1.0"),
            });
            serde_json::from_value(json!({ "read": read })).unwrap()
        };
        Ok(questions.iter().map(describe).collect())
    }

    fn run(
        &mut self,
        snapshot: &Snapshot,
        _: Option<&Snapshot>,
        cells: &[Planned],
        manner: &Manner,
    ) -> Result<Vec<CellResult>, NightError> {
        Ok(cells
            .iter()
            .map(|it| self.run_one(snapshot, it, manner))
            .collect())
    }

    fn set_deadline(&mut self, _: std::time::Instant) {}

    fn is_out_of_time(&self) -> bool {
        false
    }
}
