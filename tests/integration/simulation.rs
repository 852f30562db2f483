//! A simulation of many nights in a row, with releases and faults from a random seed.
//! The expected result of each night is computed from the releases alone.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Bot, Engine, PACKAGES, Reply, is_long, run, some, start};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Good,
    NoBuild,
    Fails,
    FailsOnOneGpu,
    BreaksConsumer,
    /// The release lacks one platform for a night or two.
    LacksAPlatform,
    LacksItsArchives,
    FeedDown,
    RemoteDown,
    NoGpu,
    GpuFault,
    GpuGivesWrongResults,
    Flaky,
    OldFailure,
    Killed,
    PushByHand,
}

use Event::*;

const RELEASES: [Event; 12] = [
    Good,
    Good,
    Good,
    Good,
    Good,
    NoBuild,
    Fails,
    FailsOnOneGpu,
    BreaksConsumer,
    BreaksConsumer,
    LacksAPlatform,
    LacksItsArchives,
];
/// Each kind of fault, with the percentage of nights that have it.
const MISHAPS: [(Event, u32); 9] = [
    (FeedDown, 12),
    (RemoteDown, 7),
    (NoGpu, 6),
    (GpuFault, 6),
    (GpuGivesWrongResults, 6),
    (Flaky, 25),
    (OldFailure, 15),
    (Killed, 30),
    (PushByHand, 12),
];

#[derive(Debug)]
struct Release {
    package: &'static str,
    minor: usize,
    kind: Event,
}

impl Release {
    fn version(&self) -> String {
        format!("1.{}", self.minor)
    }

    fn name(&self) -> String {
        format!("{}-{}", self.package, self.version())
    }

    fn is_bad(&self) -> bool {
        matches!(self.kind, NoBuild | Fails | FailsOnOneGpu | BreaksConsumer)
    }
}

/// One night's new releases and faults.
#[derive(Debug, Default)]
struct Plan {
    releases: Vec<(&'static str, Event)>,
    mishaps: BTreeSet<Event>,
    /// The package whose feed is down, on a night with `FeedDown`.
    silent: &'static str,
}

impl Plan {
    fn random(random: &mut fastrand::Rng) -> Self {
        let mut plan = Self::default();
        for _ in 0..random.choice([0, 0, 1, 1, 1, 2, 3, 4]).unwrap() {
            let (package, _) = random.choice(PACKAGES).unwrap();
            let kind = random.choice(RELEASES).unwrap();
            let has_consumer = package == "base";
            plan.releases.push((
                package,
                if kind == BreaksConsumer && !has_consumer {
                    Good
                } else {
                    kind
                },
            ));
        }
        let mishaps = MISHAPS
            .iter()
            .filter(|(_, chance)| random.u32(..100) < *chance);
        plan.mishaps = mishaps.map(|(mishap, _)| *mishap).collect();
        if plan.mishaps.contains(&FeedDown) {
            plan.silent = random.choice(PACKAGES).unwrap().0;
        }
        plan
    }

    fn has(&self, mishap: Event) -> bool {
        self.mishaps.contains(&mishap)
    }

    fn has_a_broken_machine(&self) -> bool {
        self.has(NoGpu) || self.has(GpuFault) || self.has(GpuGivesWrongResults)
    }
}

struct World {
    bot: Bot,
    random: fastrand::Rng,
    releases: Vec<Release>,
    /// The duration of the last night, which sets the time of a kill.
    pace: Duration,
    kills: usize,
}

impl World {
    fn new(engine: Engine, seed: u64) -> Self {
        let first = |(package, _)| Release {
            package,
            minor: 0,
            kind: Good,
        };
        let bot = Bot::new(engine);
        bot.maintain("sed -i 's/keep: 1/keep: 2/' specs/app-misc/base/package.yaml");
        Self {
            bot,
            random: fastrand::Rng::with_seed(seed),
            releases: PACKAGES.map(first).into(),
            pace: Duration::from_secs(1),
            kills: 0,
        }
    }

    fn play(&mut self, plan: &Plan) {
        println!("{plan:?}");
        self.complete_some_releases();
        for &(package, kind) in &plan.releases {
            self.add_release(package, kind);
        }
        let before = self.bot.published();
        self.set_the_scene(plan);
        if plan.has(Killed) {
            self.kill_some_runs();
        }
        let started = Instant::now();
        let night = self.bot.night();
        self.pace = started.elapsed();
        println!("{}", night.stdout);
        self.bot
            .bash("[ ! -e ../away ] || mv ../away ../remote")
            .ok();

        self.check_that_nothing_unsound_is_published(&before);
        self.check_the_exit_code(plan, night.code);
        if !plan.has_a_broken_machine() && !plan.has(RemoteDown) {
            let answering = PACKAGES
                .iter()
                .filter(|(package, _)| *package != plan.silent);
            answering.for_each(|(package, _)| self.check_that_all_is_dealt_with(package, &before));
        }
    }

    fn add_release(&mut self, package: &'static str, kind: Event) {
        let minor = self
            .releases
            .iter()
            .filter(|it| it.package == package)
            .count();
        let release = Release {
            package,
            minor,
            kind,
        };
        let (bot, version) = (&self.bot, &release.version());
        match kind {
            NoBuild => bot.release(package, version, "no-build"),
            Fails => bot.release(package, version, "fails"),
            FailsOnOneGpu => bot.release(package, version, "fails-on-86"),
            BreaksConsumer => bot.release(package, version, "breaks-user"),
            LacksAPlatform => {
                bot.upload(package, version, "amd64", "good");
                bot.announce(package, version, "amd64");
            }
            LacksItsArchives => {
                bot.announce(package, version, "amd64");
                bot.announce(package, version, "arm64");
            }
            _ => bot.release(package, version, "good"),
        }
        self.releases.push(release);
    }

    fn complete_some_releases(&mut self) {
        for release in &mut self.releases {
            if matches!(release.kind, LacksAPlatform | LacksItsArchives) && self.random.bool() {
                self.bot
                    .release(release.package, &release.version(), "good");
                release.kind = Good;
            }
        }
    }

    fn set_the_scene(&mut self, plan: &Plan) {
        let weather = [
            (GpuFault, "no answer from 86"),
            (GpuGivesWrongResults, "all fail on 90"),
            (Flaky, "wobbly"),
            (OldFailure, "old fails in user"),
        ];
        let weather = weather.iter().filter(|(mishap, _)| plan.has(*mishap));
        self.bot
            .weather(&Vec::from_iter(weather.map(|(_, line)| *line)));
        self.bot.gpus = if plan.has(NoGpu) { "" } else { "9.0 8.6" };
        for (package, _) in PACKAGES {
            let errors = if package == plan.silent { 100 } else { 0 };
            self.bot
                .server
                .script(&Bot::page(package), &vec![Reply::Status(503, ""); errors]);
        }
        if plan.has(Flaky) {
            self.bot.write("../distfiles/jinx", "");
        }
        if plan.has(PushByHand) {
            self.bot.maintain("echo More >> NOTES");
        }
        if plan.has(RemoteDown) {
            self.bot.bash("mv ../remote ../away").ok();
        }
    }

    fn kill_some_runs(&mut self) {
        for _ in 0..self.random.u32(1..=3) {
            let mut night = start(self.bot.night_command(&[]));
            std::thread::sleep(self.pace.mul_f64(self.random.f64()));
            let has_ended = night.try_wait().unwrap().is_some();
            self.kills += usize::from(!has_ended);
            night.kill().unwrap();
            night.wait().unwrap();
            // The processes that the killed night started need a moment to end.
            std::thread::sleep(Duration::from_millis(300));
        }
    }

    fn check_that_nothing_unsound_is_published(&self, before: &[String]) {
        let (published, held) = (self.bot.published(), self.bot.listed("held"));
        for release in &self.releases {
            let name = release.name();
            assert!(
                release.kind == Good || !published.contains(&name),
                "{release:?} is published"
            );
            assert!(
                release.is_bad() || !held.contains(&name),
                "{release:?} is held"
            );
            if published.contains(&name) && !before.contains(&name) {
                assert_eq!(
                    self.gpus_that_passed(release),
                    ["sm_86", "sm_90"],
                    "{release:?}"
                );
            }
        }
    }

    /// Lists the GPUs on which the release's own test has passed, according to the results of all nights.
    fn gpus_that_passed(&self, release: &Release) -> Vec<String> {
        let files = walkdir::WalkDir::new(self.bot.outside("nights"))
            .into_iter()
            .flatten();
        let cell = format!("/cells/{}-sm_", release.name());
        let mut gpus = BTreeSet::new();
        for file in files.filter(|file| file.file_name() == "result.json") {
            if !file.path().to_str().unwrap().contains(&cell) {
                continue;
            }
            let result: Value =
                serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap();
            if result["suites"][0]["tests"][0]["outcome"] == "passed" {
                gpus.insert(result["cell"]["gpu"].as_str().unwrap().to_owned());
            }
        }
        gpus.into_iter().collect()
    }

    fn check_the_exit_code(&self, plan: &Plan, code: Option<i32>) {
        let report = self.bot.report();
        let verdicts = Vec::from_iter(
            report["cells"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| &it["verdict"]),
        );
        let has = |verdict: &str| verdicts.iter().any(|it| *it == verdict);
        let is_out = plan.has(NoGpu) || plan.has(FeedDown) || plan.has(RemoteDown);
        let expected = if is_out || plan.has(GpuFault) && has("environment") {
            3
        } else if has("failed") || !self.bot.listed("held").is_empty() {
            1
        } else {
            i32::from(plan.has_a_broken_machine() && !self.bot.listed("waiting").is_empty())
        };
        assert_eq!(code, Some(expected));
    }

    /// Checks that each good release is published or replaced by a newer release, and that each bad release is
    /// reported.
    fn check_that_all_is_dealt_with(&self, package: &str, before: &[String]) {
        let own = Vec::from_iter(self.releases.iter().filter(|it| it.package == package));
        let newest_before = own
            .iter()
            .rposition(|it| before.contains(&it.name()))
            .unwrap();
        let news = &own[newest_before + 1..];
        let newest_good = news
            .iter()
            .rfind(|it| it.kind == Good)
            .map_or(0, |it| it.minor);
        let keeps_all = package == "solo";
        let (published, held) = (self.bot.published(), self.bot.listed("held"));
        for release in news {
            let name = release.name();
            if release.kind == Good && (keeps_all || release.minor == newest_good) {
                assert!(published.contains(&name), "{release:?} is not published");
            } else if release.minor > newest_good && release.is_bad() {
                assert!(held.contains(&name), "{release:?} is not held");
            } else if release.is_bad() {
                assert!(self.has_ever_named(release), "{release:?} was never named");
            }
        }
    }

    fn has_ever_named(&self, release: &Release) -> bool {
        let (package, version) = (release.package, release.version().replace('.', r"\\\\?\."));
        let lines = format!(r"^(- |### [0-9]+\. )app-misc/{package}[- ]{version}\b");
        self.bot
            .bash(&format!("grep -qE \"{lines}\" ../nights/2*/summary.md"))
            .code
            == Some(0)
    }
}

fn from_environment(name: &str) -> Option<u64> {
    Some(std::env::var(name).ok()?.parse().expect(name))
}

fn play_sixty_nights(engine: Engine) {
    let chosen_seed = from_environment("NVOVERLAY_SEED");
    let seed = chosen_seed.unwrap_or(1);
    let mut random = fastrand::Rng::with_seed(seed);
    let plans = Vec::from_iter(some(8, 0..60).map(|_| Plan::random(&mut random)));
    let mut world = World::new(engine, seed);
    plans.iter().for_each(|plan| world.play(plan));
    world.bot.has_only_whole_commits();

    if chosen_seed.is_none() && is_long() {
        let kinds = plans
            .iter()
            .flat_map(|plan| &plan.releases)
            .map(|(_, kind)| kind);
        let seen = BTreeSet::from_iter(kinds.chain(plans.iter().flat_map(|plan| &plan.mishaps)));
        assert_eq!(
            seen.len(),
            PushByHand as usize + 1,
            "the seed leaves something out: {seen:?}"
        );
        assert!(world.kills >= 5, "only {} runs were killed", world.kills);
    }
}

#[test]
#[ignore = "takes minutes: use tests/run"]
fn sixty_nights_publish_each_good_release_and_name_each_bad_one() {
    let is_real = from_environment("NVOVERLAY_REAL_NIGHTS").is_some();
    play_sixty_nights(if is_real {
        Engine::Real
    } else {
        Engine::Double
    });
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_few_nights_end_the_same_way_under_real_portage() {
    let plan = |releases: &[(&'static str, Event)], mishaps: &[Event]| Plan {
        releases: releases.to_vec(),
        mishaps: mishaps.iter().copied().collect(),
        silent: "",
    };
    let mut world = World::new(Engine::Real, 1);
    world.play(&plan(
        &[("base", BreaksConsumer), ("solo", Good), ("solo", NoBuild)],
        &[Flaky],
    ));
    let command = world.bot.report()["night"]["held"][0]["command"].clone();
    world
        .bot
        .paste(command.as_str().unwrap())
        .exits(1)
        .says("the library gives a wrong product");
    let repeated = world.bot.results();
    assert_eq!(repeated["cells"].as_array().unwrap().len(), 1);
    assert_eq!(
        repeated["cells"][0]["cell"]["dependencies"]["app-misc/base"],
        "1.1"
    );
    assert_eq!(
        repeated["cells"][0]["suites"][0]["tests"]
            .as_array()
            .unwrap()
            .len(),
        1
    );

    world.play(&plan(&[("user", Good), ("solo", LacksAPlatform)], &[NoGpu]));
    world.play(&plan(&[("base", Good)], &[Killed, OldFailure, PushByHand]));

    world.bot.weather(&[]);
    world.bot.release("solo", "1.9", "fails-on-86");
    let on_slurm = ["solo", "--slurm=big=90", "--slurm=small=86", "--gpu=86"];
    run(&mut world.bot.night_command(&on_slurm))
        .exits(1)
        .says("solo-1.9 sm_86 fails");
}
