//! A random world of packages and releases. The model works out by itself which states of the overlay work.
//!
//! The model uses none of nvoverlay's code, and finds each answer by trying every combination.

use std::collections::{BTreeMap, BTreeSet};

pub const NIGHTS: usize = 3;

/// A version, as its major and minor number.
pub type Number = (u8, u8);
/// One version of a package. The package is given by its index in `World::packages`.
pub type Ebuild = (usize, Number);
pub type State = BTreeSet<Ebuild>;
/// One version of each package that is installed on a machine.
pub type Installed = BTreeMap<usize, Number>;

#[derive(Debug)]
pub struct World {
    /// The packages. A package depends only on packages that come before it.
    pub packages: Vec<Package>,
    pub weather: [Weather; NIGHTS],
}

#[derive(Debug)]
pub struct Package {
    pub kind: Kind,
    pub needs: Vec<Need>,
    /// True if one test fails in every version of the package.
    pub has_old_failure: bool,
    pub releases: BTreeMap<Number, Release>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    KeepsOne,
    KeepsOneOfEachMajor,
    KeepsAll,
    HandWritten,
    /// The bot has no GPU that can run the package, which has no new releases and no consumers.
    NeedsAnotherGpu,
}

#[derive(Debug)]
pub struct Need {
    pub package: usize,
    pub bound: Bound,
    /// The failure that happens if the consumer and the dependency have different interfaces.
    pub mismatch: Mismatch,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bound {
    Any,
    BelowTwo,
    First,
    SameVersion,
    /// Any version is accepted, and the consumer depends on the package through a package of ::gentoo.
    ThroughGentoo,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mismatch {
    Nothing,
    Compile,
    Test,
}

#[derive(Debug)]
pub struct Release {
    /// The first night that sees the release, or `None` if the release is published from the start.
    pub night: Option<usize>,
    pub interface: u8,
    pub flaw: Flaw,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    None,
    NoBuild,
    FailsATest,
    /// The test `old` crashes, whether it failed before or passed.
    CrashesTheOldTest,
    CrashesInHalfItsRuns,
    /// A fault in ::gentoo keeps the release from building, and is fixed after the first night.
    MeetsAFaultOfGentoo,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Weather {
    Fine,
    /// The compiler crashes in the build with this number.
    CompilerCrash(usize),
    FullDisk(usize),
    NoDriver,
    GpuGivesWrongResults,
}

/// A set of faults. Each fault is a test's name and a way of failing. The name `build` means a failed build.
pub type Faults = BTreeSet<(String, &'static str)>;

pub fn name(package: usize) -> String {
    format!("p{package}")
}

pub fn text((major, minor): Number) -> String {
    format!("{major}.{minor}")
}

impl Need {
    /// Returns the dependency as an ebuild writes it.
    pub fn atom(&self, category: &str) -> String {
        let name = format!("{category}/{}", name(self.package));
        match self.bound {
            Bound::Any | Bound::ThroughGentoo => name,
            Bound::BelowTwo => format!("<{name}-2"),
            Bound::First => format!("~{name}-1.0"),
            Bound::SameVersion => format!("~{name}-${{PV}}"),
        }
    }

    fn accepts(&self, own: Number, other: Number) -> bool {
        match self.bound {
            Bound::Any | Bound::ThroughGentoo => true,
            Bound::BelowTwo => other.0 < 2,
            Bound::First => other == (1, 0),
            Bound::SameVersion => other == own,
        }
    }
}

impl Package {
    /// Returns the `releases` line of the package's spec.
    pub fn policy(&self) -> &'static str {
        match self.kind {
            Kind::KeepsOne => "releases: {keep: 1}",
            Kind::KeepsOneOfEachMajor => "releases: {keep: 1, series: 1}",
            Kind::NeedsAnotherGpu => "cuda: {limits: {sm: '>=100'}}",
            Kind::KeepsAll | Kind::HandWritten => "",
        }
    }

    pub fn series(&self, (major, _): Number) -> u8 {
        if self.kind == Kind::KeepsOneOfEachMajor {
            major
        } else {
            0
        }
    }
}

impl World {
    pub fn random(seed: u64) -> Self {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut packages = Vec::new();
        for _ in 0..random.usize(2..=4) {
            packages.push(random_package(random, &packages));
        }
        let mut weather = [Weather::Fine; NIGHTS];
        for tonight in &mut weather[..NIGHTS - 1] {
            *tonight = match random.usize(..12) {
                0 | 1 => Weather::CompilerCrash(random.usize(..4)),
                2 => Weather::FullDisk(random.usize(..4)),
                3 => Weather::NoDriver,
                4 => Weather::GpuGivesWrongResults,
                _ => Weather::Fine,
            };
        }
        Self { packages, weather }
    }

    pub fn releases(&self) -> impl Iterator<Item = (Ebuild, &Release)> {
        let packages = self.packages.iter().enumerate();
        packages.flat_map(|(at, it)| it.releases.iter().map(move |(v, it)| ((at, *v), it)))
    }

    pub fn at_first(&self) -> State {
        let first = self.releases().filter(|(_, it)| it.night.is_none());
        first.map(|(ebuild, _)| ebuild).collect()
    }

    /// Lists every way to install the ebuild from these versions, with the newest versions last.
    pub fn installations(&self, (package, version): Ebuild, state: &State) -> Vec<Installed> {
        let mut all = vec![Installed::from([(package, version)])];
        for dependency in (0..package).rev() {
            let extend = |installed: Installed| {
                let needs = installed.iter().flat_map(|(user, own)| {
                    let needs = self.packages[*user].needs.iter();
                    needs
                        .filter(|it| it.package == dependency)
                        .map(|it| (it, *own))
                });
                let needs = Vec::from_iter(needs);
                if needs.is_empty() {
                    return vec![installed];
                }
                let fits = |other: &Number| needs.iter().all(|(it, own)| it.accepts(*own, *other));
                let with = |other| {
                    installed
                        .clone()
                        .into_iter()
                        .chain([(dependency, other)])
                        .collect()
                };
                versions(state, dependency).filter(fits).map(with).collect()
            };
            all = all.into_iter().flat_map(extend).collect();
        }
        all
    }

    /// Finds the first package of this installation that does not build.
    pub fn build_failure(&self, installed: &Installed, night: usize) -> Option<usize> {
        installed.keys().copied().find(|package| {
            let flaw = self.release(*package, installed).flaw;
            flaw == Flaw::NoBuild
                || flaw == Flaw::MeetsAFaultOfGentoo && night == 0
                || self
                    .mismatches(*package, installed, Mismatch::Compile)
                    .next()
                    .is_some()
        })
    }

    /// Lists the tests of a package that fail in this installation, at least in some runs.
    pub fn failing_tests(&self, package: usize, installed: &Installed) -> Faults {
        let mismatches = self.mismatches(package, installed, Mismatch::Test);
        let mut faults = Faults::from_iter(mismatches.map(|it| (name(it), "failed")));
        let flaw = self.release(package, installed).flaw;
        let own = match flaw {
            Flaw::FailsATest => Some(("own", "failed")),
            Flaw::CrashesInHalfItsRuns => Some(("wobbly", "crashed")),
            Flaw::CrashesTheOldTest => Some(("old", "crashed")),
            _ => None,
        };
        let has_old_failure = self.packages[package].has_old_failure;
        let old = (has_old_failure && flaw != Flaw::CrashesTheOldTest).then_some(("old", "failed"));
        faults.extend(
            own.into_iter()
                .chain(old)
                .map(|(test, how)| (test.to_owned(), how)),
        );
        faults
    }

    /// Describes what has stopped working, if anything has.
    /// The model assumes that users take the newest versions that fit, or choose one of the new releases.
    pub fn regression(&self, before: &State, after: &State, night: usize) -> Option<String> {
        self.regression_with(&(after - before), before, after, night)
    }

    fn regression_with(
        &self,
        chosen: &State,
        before: &State,
        after: &State,
        night: usize,
    ) -> Option<String> {
        after.iter().find_map(|&ebuild| {
            let all = self.installations(ebuild, after);
            if all.is_empty() {
                return Some(format!("{ebuild:?} cannot be installed"));
            }
            let with = |(package, version): &Ebuild| {
                all.iter().rfind(|it| it.get(package) == Some(version))
            };
            let mut used = all.last().into_iter().chain(chosen.iter().filter_map(with));
            used.find_map(|installed| {
                let earlier = self.in_place_of(ebuild, installed, before);
                let old = earlier.map(|it| self.faults(ebuild.0, &it, night));
                let new = &self.faults(ebuild.0, installed, night) - &old.unwrap_or_default();
                (!new.is_empty()).then(|| format!("{ebuild:?} has {new:?} in {installed:?}"))
            })
        })
    }

    /// Finds a group of releases that `after` lacks, although adding the group would break nothing, whichever version
    /// users choose.
    pub fn missed_group(&self, before: &State, after: &State, night: usize) -> Option<State> {
        let is_out = |release: &Release| release.night.is_some_and(|it| it <= night);
        let left = self
            .releases()
            .filter(|(it, release)| is_out(release) && self.is_upgrade(*it, after));
        let left = Vec::from_iter(left.map(|(ebuild, _)| ebuild));
        let mut groups = (1..1_usize << left.len()).map(|bits| {
            let members = left
                .iter()
                .enumerate()
                .filter(|(at, _)| bits >> at & 1 == 1);
            State::from_iter(members.map(|(_, ebuild)| *ebuild))
        });
        groups.find(|group| {
            let series = group
                .iter()
                .map(|(it, v)| (it, self.packages[*it].series(*v)));
            let with_it = self.with_drops(before, &(&(after - before) | group));
            BTreeSet::from_iter(series).len() == group.len()
                && self
                    .regression_with(&with_it, before, &with_it, night)
                    .is_none()
        })
    }

    /// Checks whether the package's policy has no room for this version beside the newer ones.
    pub fn is_surplus(&self, (package, version): Ebuild, state: &State) -> bool {
        let it = &self.packages[package];
        let is_above = |other: Number| other > version && it.series(other) == it.series(version);
        matches!(it.kind, Kind::KeepsOne | Kind::KeepsOneOfEachMajor)
            && versions(state, package).any(is_above)
    }

    fn with_drops(&self, before: &State, new: &State) -> State {
        let all = before | new;
        let is_dropped =
            |it: &Ebuild| versions(new, it.0).next().is_some() && self.is_surplus(*it, &all);
        let mut state = State::from_iter(all.iter().copied().filter(|it| !is_dropped(it)));
        loop {
            let stranded = state
                .iter()
                .filter(|it| self.installations(**it, &state).is_empty());
            let mut needed = stranded.filter_map(|it| self.installations(*it, &all).pop());
            match needed.next() {
                Some(installed) => state.extend(installed),
                None => return state,
            }
        }
    }

    fn is_upgrade(&self, (package, version): Ebuild, state: &State) -> bool {
        let it = &self.packages[package];
        let own_series =
            versions(state, package).filter(|other| it.series(*other) == it.series(version));
        own_series.max().or(versions(state, package).max()) < Some(version)
    }

    /// Finds the installation that a user had before `now`: the newest versions in `before` that are not newer than the
    /// versions in `now`.
    fn in_place_of(
        &self,
        (package, version): Ebuild,
        now: &Installed,
        before: &State,
    ) -> Option<Installed> {
        let earlier = versions(before, package)
            .filter(|it| *it <= version)
            .max()?;
        let all = self.installations((package, earlier), before);
        let is_no_newer =
            |it: &&Installed| it.iter().all(|(package, version)| *version <= now[package]);
        all.iter().rfind(is_no_newer).or(all.last()).cloned()
    }

    fn faults(&self, package: usize, installed: &Installed, night: usize) -> Faults {
        match self.build_failure(installed, night) {
            Some(_) => Faults::from([("build".to_owned(), "failed")]),
            None if self.packages[package].kind == Kind::NeedsAnotherGpu => Faults::new(),
            None => self.failing_tests(package, installed),
        }
    }

    fn release(&self, package: usize, installed: &Installed) -> &Release {
        &self.packages[package].releases[&installed[&package]]
    }

    fn mismatches(
        &self,
        package: usize,
        installed: &Installed,
        how: Mismatch,
    ) -> impl Iterator<Item = usize> {
        let interface = move |package| self.release(package, installed).interface;
        let needs = self.packages[package].needs.iter();
        let needs = needs
            .filter(move |it| it.mismatch == how && interface(it.package) != interface(package));
        needs.map(|it| it.package)
    }
}

pub fn versions(state: &State, package: usize) -> impl Iterator<Item = Number> {
    state
        .iter()
        .filter(move |it| it.0 == package)
        .map(|it| it.1)
}

fn pick<T: Copy>(random: &mut fastrand::Rng, weighted: &[(T, usize)]) -> T {
    let all = weighted
        .iter()
        .flat_map(|(it, weight)| std::iter::repeat_n(*it, *weight));
    random.choice(Vec::from_iter(all)).unwrap()
}

fn random_package(random: &mut fastrand::Rng, earlier: &[Package]) -> Package {
    let consumers = usize::from(!earlier.is_empty());
    let kinds = [
        (Kind::KeepsOne, 6),
        (Kind::KeepsOneOfEachMajor, 3),
        (Kind::KeepsAll, 1),
        (Kind::HandWritten, consumers * 2),
        (Kind::NeedsAnotherGpu, consumers),
    ];
    let kind = pick(random, &kinds);
    let is_fixed = matches!(kind, Kind::HandWritten | Kind::NeedsAnotherGpu);

    let mut needs = Vec::new();
    for (package, other) in earlier.iter().enumerate() {
        let may_link = other.needs.is_empty();
        let bounds = [
            (Bound::Any, 8),
            (Bound::BelowTwo, 2),
            (Bound::First, 1),
            (Bound::SameVersion, 2),
            (Bound::ThroughGentoo, usize::from(may_link) * 2),
        ];
        // A mismatch with a series that is already published may fail a test, but must not fail the build.
        let has_old_series = other
            .releases
            .values()
            .any(|it| it.night.is_none() && it.interface > 0);
        let mismatches = [
            (Mismatch::Nothing, 1),
            (Mismatch::Test, 2),
            (Mismatch::Compile, usize::from(!has_old_series)),
        ];
        if other.kind != Kind::NeedsAnotherGpu && random.usize(..3) > 0 {
            let (bound, mismatch) = (pick(random, &bounds), pick(random, &mismatches));
            needs.push(Need {
                package,
                bound,
                mismatch,
            });
        }
    }

    let published = |interface| Release {
        night: None,
        interface,
        flaw: Flaw::None,
    };
    let mut releases = BTreeMap::from([((1, 0), published(0))]);
    if kind == Kind::KeepsOneOfEachMajor && needs.is_empty() && random.bool() {
        releases.insert((2, 0), published(random.u8(..2)));
    }
    let flaws = [
        (Flaw::None, 16),
        (Flaw::NoBuild, 1),
        (Flaw::FailsATest, 1),
        (Flaw::CrashesTheOldTest, 1),
        (Flaw::CrashesInHalfItsRuns, 1),
        (Flaw::MeetsAFaultOfGentoo, 1),
    ];
    for _ in 0..if is_fixed { 0 } else { random.usize(..=2) } {
        let version = pick(random, &[((1, 1), 2), ((2, 0), 3), ((2, 1), 1)]);
        releases.entry(version).or_insert_with(|| Release {
            night: Some(pick(random, &[(0, 3), (1, 1)])),
            interface: pick(random, &[(0, 1), (1, 1)]),
            flaw: pick(random, &flaws),
        });
    }
    Package {
        kind,
        needs,
        has_old_failure: random.usize(..5) == 0,
        releases,
    }
}
