//! Tests of a few random worlds with real Portage. The unit tests of `night` run a thousand such worlds in memory.

#[allow(dead_code, reason = "the unit tests use the rest")]
#[path = "../worlds/model.rs"]
mod model;

use itertools::join;

use self::model::{Bound, Flaw, Kind, Mismatch, NIGHTS, Package, State, World, name, text};
use crate::support::{Bot, Engine, System};

/// Returns bash code that fails if the package and a dependency have different interfaces.
/// The code checks only the dependencies whose mismatch is `how`.
fn interface_checks(package: &Package, how: Mismatch) -> String {
    let check = |need: &model::Need| {
        format!(
            "[[ ${{interface}} == $(cut -d' ' -f1 /usr/share/{}/content) ]]",
            name(need.package)
        )
    };
    let checks = package
        .needs
        .iter()
        .filter(|it| it.mismatch == how)
        .map(check);
    join(checks.chain(["true".to_owned()]), " && ")
}

/// Returns the package's `check.sh`, which reads a release's interface and flaw from the release's archive.
fn check_script(package: &Package) -> String {
    let (compiles, passes) = (
        interface_checks(package, Mismatch::Compile),
        interface_checks(package, Mismatch::Test),
    );
    format!(
        "read -r interface flaw < \"$3/content\"
        case $2 in
            build) [[ ${{flaw}} != NoBuild ]] && {compiles} ;;
            own) [[ ${{flaw}} != FailsATest ]] && {passes} ;;
            old) [[ ${{flaw}} != CrashesTheOldTest ]] || kill -SEGV $$; ! {} ;;
        esac\n",
        package.has_old_failure
    )
}

fn dependencies(package: &Package) -> String {
    let atom = |need: &model::Need| match need.bound {
        Bound::ThroughGentoo => format!("app-misc/to-{}", name(need.package)),
        _ => need.atom("app-misc"),
    };
    join(
        package
            .needs
            .iter()
            .map(atom)
            .chain(["app-misc/nothing".to_owned()]),
        " ",
    )
}

fn hand_written(package: &Package) -> String {
    format!(
        "EAPI=8\nDESCRIPTION=\"By hand\"\nSLOT=0\nKEYWORDS=\"~amd64 ~arm64\"\nS=${{WORKDIR}}\nRDEPEND=\"{}\"
interface=0
src_compile() {{ {} || die; echo 0 > content; }}
src_test() {{ {} || die; }}
src_install() {{ insinto /usr/share/${{PN}}; doins content; }}\n",
        dependencies(package),
        interface_checks(package, Mismatch::Compile),
        interface_checks(package, Mismatch::Test),
    )
}

fn release(bot: &Bot, world: &World, night: Option<usize>) {
    for ((package, version), it) in world.releases().filter(|(_, it)| it.night == night) {
        bot.release(
            &name(package),
            &text(version),
            &format!("{} {:?}\n", it.interface, it.flaw),
        );
    }
}

fn bot_of(world: &World) -> Bot {
    let bot = Bot::bare(Engine::Real);
    bot.add_to_gentoo("nothing", "");
    release(&bot, world, None);
    for (place, package) in world.packages.iter().enumerate() {
        let name = name(place);
        bot.add_to_gentoo(&format!("to-{name}"), &format!("RDEPEND=app-misc/{name}"));
        if package.kind == Kind::HandWritten {
            bot.write(
                &format!("overlay/app-misc/{name}/{name}-1.0.ebuild"),
                hand_written(package),
            );
            continue;
        }
        bot.add_spec(
            &name,
            &format!("{}\nrdepend: '{}'", package.policy(), dependencies(package)),
        );
        bot.write(
            &format!("specs/app-misc/{name}/files/check.sh"),
            check_script(package),
        );
    }
    for (package, version) in world.at_first() {
        if world.packages[package].kind != Kind::HandWritten {
            bot.run(&format!("bump {} --to {}", name(package), text(version)))
                .ok();
        }
    }
    bot.started()
}

fn state_of(bot: &Bot, world: &World) -> State {
    let published = bot.published();
    let all = world.releases().map(|(ebuild, _)| ebuild);
    all.filter(|(it, version)| published.contains(&format!("{}-{}", name(*it), text(*version))))
        .collect()
}

/// Asks a user's Portage to resolve each version of the published branch.
fn resolve_all(bot: &Bot) {
    bot.bash("rm -rf ../synced; git clone -q --branch sync ../remote ../synced")
        .ok();
    let mut system = System::new(bot);
    system.bind(bot.outside("synced"), "/project/overlay");
    system.bind(bot.outside("gentoo"), "/var/db/repos/gentoo");
    for ebuild in bot.published() {
        system.emerge(&format!("--pretend =app-misc/{ebuild}"));
    }
}

/// Returns how many releases were published.
fn play(seed: u64) -> usize {
    let world = World::random(seed);
    println!("seed {seed}: {world:?}");
    let bot = bot_of(&world);
    resolve_all(&bot);
    let mut gained = 0;
    // The last night of a world has no new release.
    for night in 0..NIGHTS - 1 {
        let before = state_of(&bot, &world);
        release(&bot, &world, Some(night));
        let ran = bot.night();
        println!("{}", ran.stdout);
        assert!(matches!(ran.code, Some(0 | 1)), "{}", ran.stderr);
        let after = state_of(&bot, &world);
        assert_eq!(world.regression(&before, &after, night), None);
        assert_eq!(world.missed_group(&before, &after, night), None);
        if after != before {
            resolve_all(&bot);
        }
        gained += after.difference(&before).count();
    }
    gained
}

/// Lists the seeds of the worlds that have a package that `is_wanted` accepts, a dependency with a bound, and new
/// releases.
fn seeds(is_wanted: fn(&World, &Package) -> bool) -> impl Iterator<Item = u64> {
    (0..).filter(move |seed| {
        let world = World::random(*seed);
        let is_acted =
            |flaw| !matches!(flaw, Flaw::CrashesInHalfItsRuns | Flaw::MeetsAFaultOfGentoo);
        let first = world.at_first();
        let mut needs = world.packages.iter().flat_map(|it| &it.needs);
        world.packages.iter().any(|it| is_wanted(&world, it))
            && needs.any(|it| it.bound != Bound::Any)
            && world.releases().all(|(_, it)| is_acted(it.flaw))
            && world.missed_group(&first, &first, 0).is_some()
    })
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn real_portage_resolves_a_hand_written_consumer_after_each_night() {
    let pins_the_first = |world: &World, it: &Package| {
        let pins = it.needs.iter().any(|need| need.bound == Bound::First);
        world.packages.len() == 2
            && world.packages[0].kind == Kind::KeepsOne
            && it.kind == Kind::HandWritten
            && pins
    };
    assert!(play(seeds(pins_the_first).next().unwrap()) > 0);
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_real_portage_agrees_on_a_link_through_gentoo() {
    let mut seeds = seeds(|_, it| {
        it.needs
            .iter()
            .any(|need| need.bound == Bound::ThroughGentoo && need.mismatch != Mismatch::Nothing)
    });
    assert!(play(seeds.next().unwrap()) > 0);
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_real_portage_agrees_on_a_consumer_for_another_gpu() {
    let mut seeds = seeds(|_, it| {
        it.kind == Kind::NeedsAnotherGpu
            && it
                .needs
                .iter()
                .any(|need| need.mismatch == Mismatch::Compile)
    });
    assert!(play(seeds.next().unwrap()) > 0);
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_real_portage_agrees_on_an_old_failure_that_becomes_a_crash() {
    let mut seeds = seeds(|_, it| {
        it.has_old_failure
            && it
                .releases
                .values()
                .any(|it| it.flaw == Flaw::CrashesTheOldTest)
    });
    assert!(play(seeds.next().unwrap()) > 0);
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_real_portage_agrees_on_packages_that_share_a_version() {
    let mut seeds = seeds(|_, it| {
        it.releases.len() > 1 && it.needs.iter().any(|need| need.bound == Bound::SameVersion)
    });
    assert!(play(seeds.next().unwrap()) > 0);
}
