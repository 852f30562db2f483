//! Tests of what a night publishes, keeps and holds when a release affects other packages.

use serde_json::json;

use crate::support::{Bot, Engine, run};

const KEEP_ONE: &str = "releases: {keep: 1}";
const USES_BASE: &str = "releases: {keep: 1}\nrdepend: app-misc/base";
const SERIES: &str = "releases: {keep: 1, series: 1}";

fn bot_with(packages: &[(&str, &str)]) -> Bot {
    Bot::with(Engine::Double, packages)
}

#[test]
fn a_version_stays_while_a_consumer_needs_it_through_another_package() {
    let bot = bot_with(&[
        ("base", KEEP_ONE),
        (
            "plugin",
            "releases: {keep: 1}\nrdepend: ~app-misc/base-${PV}",
        ),
        ("user", "rdepend: app-misc/plugin <app-misc/base-2"),
    ]);
    bot.release("base", "2.0", "good");
    bot.release("plugin", "2.0", "good");
    bot.night().ok();
    assert_eq!(
        bot.published(),
        [
            "base-1.0",
            "base-2.0",
            "plugin-1.0",
            "plugin-2.0",
            "user-1.0"
        ]
    );
    bot.bash("git log sync").never_says("Waived");
}

#[test]
fn a_cell_gets_older_versions_where_the_newest_conflict() {
    let bot = bot_with(&[
        (
            "b",
            "overrides: {'<2': {rdepend: <app-misc/d-2}, '>=2': {rdepend: '>=app-misc/d-2'}}",
        ),
        ("c", "rdepend: <app-misc/b-2"),
        ("d", ""),
        ("top", "rdepend: app-misc/b app-misc/c"),
    ]);
    bot.release("b", "2.0", "good");
    bot.release("d", "2.0", "good");
    bot.night().ok();
    bot.bash("git log sync").never_says("Waived");
    bot.run("plan top --sm 90")
        .says("with b-1.0, c-1.0, d-1.0\n");
}

#[test]
fn a_control_has_the_series_that_the_release_would_replace() {
    let bot = bot_with(&[("base", SERIES), ("user", USES_BASE)]);
    bot.release("base", "2.0", "breaks-user");
    bot.bash("nvoverlay bump --commit; nvoverlay publish; git push -q origin main sync")
        .ok();
    bot.release("base", "1.1", "breaks-user");
    bot.night().exits(1);
    assert_eq!(bot.listed("held"), ["base-1.1"]);
    assert_eq!(bot.published(), ["base-1.0", "base-2.0", "user-1.0"]);
}

#[test]
fn publish_refuses_a_release_beside_a_newer_one_that_breaks_a_consumer() {
    let bot = bot_with(&[("base", SERIES), ("user", USES_BASE)]);
    bot.release("base", "2.0", "good");
    bot.night().ok();
    bot.release("base", "1.1", "breaks-user");
    bot.run("bump --commit").ok();

    run(&mut bot.equipped(&["test"])).ok();
    bot.run("publish --require results")
        .exits(1)
        .says("app-misc/user-1.0: it was not tested against app-misc/base-1.1");
    run(&mut bot.equipped(&["test", "--changed-since=sync"])).exits(1);
    bot.run("publish --require results")
        .exits(1)
        .says("app-misc/user-1.0 sm_90 fails: commands: own: failed")
        .never_says("may be an old one");
}

#[test]
fn publish_accepts_an_old_failure_once_test_has_run_its_control() {
    let bot = Bot::new(Engine::Double);
    bot.weather(&["old fails in user"]);
    bot.release("base", "1.1", "good");
    bot.run("bump --commit").ok();
    run(&mut bot.equipped(&["test"])).exits(1);
    bot.run("publish --require results")
        .exits(1)
        .says("may be an old one");
    run(&mut bot.equipped(&["test", "--changed-since=sync"])).exits(1);
    bot.run("publish --require results").ok();
    bot.bash("git log -1 sync")
        .says("Still-failing: app-misc/user-1.0");
}

#[test]
fn publish_gives_a_nights_decision_from_its_results() {
    let bot = Bot::new(Engine::Double);
    let publish = "publish --require ../nights/last --branch copy";
    bot.bash("git branch copy sync").ok();
    bot.weather(&["old fails in user"]);
    bot.release("base", "1.1", "good");
    bot.release("solo", "1.1", "fails");
    bot.night().exits(1);
    bot.run(publish).ok();
    let tip = |branch| {
        bot.bash(&format!("git log -1 --format='%T %B' {branch}"))
            .ok()
    };
    assert_eq!(
        tip("copy").stdout,
        tip("sync").says("Still-failing: app-misc/user-1.0").stdout
    );

    bot.run("bump solo --to 1.1 --commit").ok();
    bot.run(publish)
        .exits(1)
        .says("app-misc/solo-1.1 sm_90 fails");
    bot.bash("git reset -q --hard HEAD^").ok();

    bot.maintain("sed -i '2i [[ $2 != own ]] || exit 1' specs/app-misc/user/files/check.sh");
    bot.night().exits(1);
    let refusal = &bot.report()["night"]["troubles"][0]["message"];
    bot.run(publish).exits(1).says(refusal.as_str().unwrap());
}

#[test]
fn in_an_adopted_overlay_nothing_that_the_gate_refuses_is_committed_or_pushed() {
    let bot = Bot::new(Engine::Double);
    bot.bash(
        "git mv overlay/{*,.nvoverlay.sha256} .; echo 'adopted: true' >> specs/overlay.yaml
        nvoverlay generate --force; git checkout -q sync -- profiles/repo_name metadata/layout.conf
        git add -A; git commit -qm Adopt; nvoverlay publish; git push -q origin main sync",
    )
    .ok();
    bot.maintain("echo \"keywords: ['~arm64']\" >> specs/app-misc/solo/package.yaml");
    let main = || bot.bash("git -C ../remote rev-parse main").stdout;
    let before = main();
    bot.release("base", "1.1", "good");
    bot.night()
        .exits(1)
        .says("Not published (")
        .never_says("Passed");
    assert_eq!(main(), before);
    assert_eq!(bot.bash("git rev-parse HEAD").stdout, before);

    run(&mut bot.night_command(&["--waive=solo"])).ok();
    bot.bash("git -C ../remote show main:app-misc/base/base-1.1.ebuild")
        .ok();
}

#[test]
fn a_persons_broken_commit_excuses_no_release() {
    let bot = Bot::new(Engine::Double);
    let check = "specs/app-misc/user/files/check.sh";
    bot.maintain(&format!("sed -i '2i [[ $2 != own ]] || exit 1' {check}"));
    bot.release("base", "2.0", "breaks-user");
    bot.night()
        .exits(1)
        .says("the change does not pass the gate");
    bot.maintain(&format!("sed -i 2d {check}"));
    bot.release("solo", "2.0", "good");
    bot.night().exits(1);
    assert_eq!(bot.listed("held"), ["base-2.0"]);
    assert_eq!(bot.listed("published"), ["solo-2.0"]);
}

#[test]
fn holding_a_persons_bump_takes_its_drops_back_too() {
    let bot = Bot::new(Engine::Double);
    bot.release("base", "2.0", "fails");
    bot.maintain("nvoverlay bump base");
    bot.night().exits(1);
    assert_eq!(bot.listed("held"), ["base-2.0"]);
    assert_eq!(bot.published(), ["base-1.0", "solo-1.0", "user-1.0"]);

    bot.release("base", "2.1", "good");
    bot.maintain("nvoverlay bump base");
    bot.night().ok().never_says("commit ");
    assert_eq!(bot.published(), ["base-2.1", "solo-1.0", "user-1.0"]);
}

#[test]
fn holding_a_persons_bump_does_not_bring_back_a_release_that_they_dropped() {
    let bot = bot_with(&[("base", "")]);
    bot.release("base", "1.1", "good");
    bot.night().ok();
    bot.release("base", "1.2", "fails");
    bot.maintain("nvoverlay drop base-1.1 && nvoverlay bump base --to 1.2");
    bot.night().exits(1);
    assert_eq!(bot.listed("held"), ["base-1.2"]);
    assert_eq!(bot.published(), ["base-1.0"]);
    bot.night();
    assert_eq!(bot.published(), ["base-1.0"]);
}

#[test]
fn consumers_are_tested_against_an_older_version_when_it_is_unmasked() {
    let bot = bot_with(&[
        ("base", "overrides: {'1.1': {mask: not yet}}"),
        ("user", USES_BASE),
    ]);
    bot.release("base", "1.1", "breaks-user");
    bot.night().ok();
    bot.release("base", "2.0", "good");
    bot.night().ok();
    bot.maintain("sed -i /^overrides/d specs/app-misc/base/package.yaml");
    bot.night().exits(1).says("app-misc/user-1.0 sm_90 fails");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_package_that_moves_keeps_the_excuse_for_its_old_failure() {
    let bot = Bot::with(Engine::Real, &[("solo", "")]);
    bot.weather(&["old fails in solo"]);
    bot.maintain("git mv specs/app-misc/{solo,alone}; echo 'moved-from: app-misc/solo' >> specs/app-misc/alone/package.yaml");
    bot.night().exits(1);
    assert_eq!(bot.listed("published"), ["alone-1.0"]);
}

#[test]
fn a_release_that_fails_in_some_of_its_runs_is_held() {
    let bot = Bot::new(Engine::Double);
    bot.release("solo", "1.1", "unsteady");
    bot.night().exits(1).says("wobbly: failed, in 2 of 3 runs");
    assert_eq!(bot.listed("held"), ["solo-1.1"]);
    bot.night().exits(1).never_says("trying");
}

#[test]
fn a_consumer_that_no_gpu_at_hand_can_run_must_still_build() {
    let needs_more = format!("{USES_BASE}\ncuda: {{limits: {{sm: '>=100'}}}}");
    let bot = bot_with(&[("base", KEEP_ONE), ("user", &needs_more)]);
    bot.release("base", "2.0", "breaks-the-build-of-user");
    bot.night()
        .exits(1)
        .says("app-misc/user-1.0 (build only) fails: compile phase");
    assert_eq!(bot.listed("held"), ["base-2.0"]);
    bot.release("base", "2.1", "good");
    bot.night().ok();
    assert_eq!(bot.published(), ["base-2.1", "user-1.0"]);
    bot.bash("git log sync").never_says("Waived");
}

#[test]
fn releases_wait_for_a_gpu_that_the_night_before_had() {
    let mut bot = Bot::new(Engine::Double);
    bot.gpus = "9.0 8.6";
    bot.night().ok();
    bot.release("solo", "1.1", "fails-on-86");
    bot.gpus = "9.0";
    for _ in 0..2 {
        bot.night()
            .exits(3)
            .says("no GPU of sm_86")
            .says("--gpu 90");
        assert_eq!(bot.listed("waiting"), ["solo-1.1"]);
    }
    run(&mut bot.night_command(&["--gpu=90"])).ok();
    assert_eq!(bot.listed("published"), ["solo-1.1"]);
    bot.night().ok();
}

#[test]
fn a_library_and_two_consumers_move_together_over_several_nights() {
    let bot = bot_with(&[
        ("base", KEEP_ONE),
        ("one", USES_BASE),
        ("solo", KEEP_ONE),
        ("two", USES_BASE),
    ]);
    for name in ["base", "one"] {
        bot.release(name, "2.0", "new-interface");
        bot.night().exits(1);
        assert_eq!(bot.listed("published"), [""; 0]);
    }
    bot.release("two", "2.0", "new-interface");
    bot.release("solo", "2.0", "fails");
    bot.night().exits(1);
    assert_eq!(
        bot.published(),
        ["base-2.0", "one-2.0", "solo-1.0", "two-2.0"]
    );
}

#[test]
fn a_consumer_whose_distfile_is_gone_is_reported_and_keeps_no_library_back() {
    let bot = Bot::new(Engine::Double);
    bot.bash("rm ../distfiles/user-1.0-amd64.tar.gz").ok();
    bot.release("base", "1.1", "good");
    bot.night().exits(1).says("the server has no ");
    assert_eq!(bot.listed("published"), ["base-1.1"]);
    assert_eq!(bot.causes(), ["app-misc/user-1.0"]);
}

#[test]
fn a_broken_driver_ends_the_search_at_once() {
    let bot = Bot::chain(Engine::Double, 4);
    (0..4).for_each(|place| bot.release(&Bot::link(place), "1.1", "good"));
    bot.weather(&["no answer from 90"]);
    bot.night().exits(3).says("cuInit gives 999");
    assert_eq!(bot.listed("waiting").len(), 4);
    assert_eq!(bot.builds(), ["app-misc/p00-1.1"]);
}

#[test]
fn the_search_builds_each_link_of_a_chain_about_once() {
    let bot = Bot::chain(Engine::Double, 6);
    bot.night().ok();
    let at_first = bot.builds().len();
    for (place, behaviour) in ["good", "fails", "good", "breaks-p04", "good", "good"]
        .iter()
        .enumerate()
    {
        bot.release(&Bot::link(place), "1.1", behaviour);
    }
    bot.night().exits(1);
    assert_eq!(bot.listed("held"), ["p01-1.1", "p03-1.1"]);
    assert_eq!(bot.listed("published").len(), 4);
    assert!(bot.builds().len() - at_first <= 2 * 6, "{:?}", bot.builds());
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_consumer_through_a_package_of_gentoo_holds_the_library_that_breaks_it() {
    let user = "releases: {keep: 1}\nrdepend: app-misc/bridge";
    let bot = Bot::with(Engine::Real, &[("base", KEEP_ONE), ("user", user)]);
    bot.add_to_gentoo("bridge", "RDEPEND=app-misc/base");
    bot.release("base", "2.0", "breaks-user");
    bot.night().exits(1);
    assert_eq!(bot.listed("held"), ["base-2.0"]);
    assert_eq!(bot.causes(), ["app-misc/base-2.0"]);
    assert_eq!(
        bot.report()["cells"][1]["provenance"]["indirect"],
        json!(["app-misc/base"])
    );
}
