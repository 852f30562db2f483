//! Tests of `nightly`, one situation at a time, with the fake container engine.
//! `simulation.rs` compares that fake with real Portage.

use serde_json::json;

use crate::support::{Bot, Engine, finish, run, start, wait_until};

const AT_FIRST: [&str; 3] = ["base-1.0", "solo-1.0", "user-1.0"];

fn bot() -> Bot {
    Bot::new(Engine::Double)
}

fn containers_run(bot: &Bot) -> usize {
    std::fs::read_dir(bot.outside("store")).unwrap().count()
}

#[test]
fn a_library_that_breaks_its_consumer_is_held_and_the_rest_is_published() {
    let bot = bot();
    bot.release("base", "1.1", "breaks-user");
    bot.release("user", "1.1", "good");
    bot.release("solo", "1.1", "good");
    let night = bot.night().exits(1);
    assert!(
        night
            .stdout
            .starts_with("Cause 1 of 1: app-misc/base-1.1\n"),
        "{}",
        night.stdout
    );
    assert_eq!(
        bot.published(),
        ["base-1.0", "solo-1.0", "solo-1.1", "user-1.1"]
    );
    assert_eq!(bot.listed("published"), ["solo-1.1", "user-1.1"]);
    assert_eq!(bot.listed("dropped"), ["user-1.0"]);
    assert_eq!(bot.listed("held"), ["base-1.1"]);
    assert_eq!(
        bot.report()["night"]["held"][0]["reason"],
        "breaks-consumer"
    );
    bot.has_only_whole_commits();
    bot.bash("git -C ../remote log --format=%s main")
        .says("app-misc/base: hold 1.1\n")
        .says("app-misc/user: add 1.1, drop 1.0\n");

    bot.run("outdated")
        .ok()
        .says("passed over 1.1: held since ")
        .says("app-misc/user-1.1 sm_90 fails");
    bot.bash("nvoverlay bump; test -z \"$(git status --porcelain)\"")
        .ok();

    let command = bot.report()["causes"][0]["command"].clone();
    let before = containers_run(&bot);
    bot.night().exits(1).says("Passed (4 passed); 1 held");
    assert_eq!(containers_run(&bot), before);
    assert_eq!(bot.report()["night"]["held"][0]["command"], command);
    bot.paste(command.as_str().unwrap())
        .exits(1)
        .says("the library gives a wrong product");

    bot.release("base", "1.2", "good");
    bot.night().ok();
    assert_eq!(bot.listed("published"), ["base-1.2"]);
    assert!(!bot.read("specs/app-misc/base/lock.json").contains("held"));
}

#[test]
fn the_release_before_a_bad_one_gets_its_turn_that_night() {
    let bot = bot();
    for (version, behaviour) in [
        ("1.1", "good"),
        ("1.2", "good"),
        ("1.3", "no-build"),
        ("1.4", "fails"),
    ] {
        bot.release("base", version, behaviour);
    }
    bot.announce("base", "1.5", "amd64");
    bot.announce("base", "1.5", "arm64");
    bot.night().exits(1);
    assert_eq!(bot.listed("published"), ["base-1.2"]);
    assert_eq!(bot.listed("held"), ["base-1.3", "base-1.4"]);
    assert_eq!(bot.listed("passed_over"), ["base-1.1", "base-1.5"]);
}

#[test]
fn a_library_that_is_not_the_newest_must_not_break_its_consumer_either() {
    let bot = bot();
    bot.maintain("sed -i 's/keep: 1/series: 2/' specs/app-misc/base/package.yaml");
    bot.release("base", "1.1", "breaks-user");
    bot.release("base", "1.2", "good");
    bot.night()
        .exits(1)
        .says("app-misc/user-1.0 sm_90 with app-misc/base-1.1");
    assert_eq!(bot.listed("published"), ["base-1.2"]);

    bot.release("base", "1.0.1", "breaks-user");
    bot.night().exits(1);
    assert_eq!(bot.listed("held"), ["base-1.0.1"]);
    bot.release("base", "1.0.2", "good");
    bot.night().ok().never_says("base-1.0.1");
    assert_eq!(bot.listed("published"), ["base-1.0.2"]);
}

#[test]
fn a_night_that_cannot_start_says_why_and_does_not_exit_as_for_a_hold() {
    let bot = bot();
    bot.edit(
        "specs/app-misc/solo/package.yaml",
        "license: MIT",
        "license: BSD",
    );
    let headline = "Stopped: overlay/ is not current";
    bot.night().exits(2).says(headline);
    assert!(
        bot.read("../nights/index.html")
            .replace("&#x2f;", "/")
            .contains(headline)
    );
}

#[test]
fn a_hold_is_tried_again_when_its_consumer_changes_or_someone_asks() {
    let bot = bot();
    bot.release("base", "1.1", "new-interface");
    bot.night().exits(1);
    let since = bot.report()["night"]["held"][0]["since"].clone();

    bot.maintain("nvoverlay bump base --to 1.1");
    bot.night().exits(1).says("trying app-misc/base-1.1");
    assert_eq!(bot.listed("held"), ["base-1.1"]);
    assert_eq!(bot.published(), AT_FIRST);
    assert_eq!(bot.report()["night"]["held"][0]["since"], since);
    bot.bash("git log -1 --format=%s")
        .says("app-misc/base: hold 1.1");

    bot.release("user", "1.1", "new-interface");
    bot.release("solo", "1.1", "fails");
    bot.night().exits(1);
    assert_eq!(bot.listed("published"), ["base-1.1", "user-1.1"]);
    assert_eq!(bot.listed("held"), ["solo-1.1"]);

    bot.maintain("sed -i 's/series: 2/&, within: \"<1.1\"/' specs/app-misc/solo/package.yaml");
    bot.night().ok();
}

#[test]
fn a_release_that_no_gpu_at_hand_can_test_is_held_until_one_can_or_it_is_waived() {
    let mut bot = bot();
    bot.maintain(
        "echo \"overrides: {'1.1': {keywords: ['~arm64']}}\" >> specs/app-misc/solo/package.yaml",
    );
    bot.release("solo", "1.1", "good");
    bot.gpus = "";
    bot.night().exits(3);
    assert_eq!(bot.listed("waiting"), ["solo-1.1"]);

    bot.gpus = "9.0";
    bot.night().exits(1).says("none of its cells could run");
    assert_eq!(bot.report()["night"]["held"][0]["reason"], "untestable");
    let commit = bot.bash("git rev-parse HEAD").stdout;
    bot.night().exits(1).says("1 held");
    assert_eq!(bot.bash("git rev-parse HEAD").stdout, commit);
    run(&mut bot.night_command(&["--waive=solo-1.1"])).ok();
    bot.bash("git -C ../remote log -1 sync")
        .says("Waived: app-misc/solo-1.1");
}

#[test]
fn a_broken_machine_holds_nothing_and_blames_no_release() {
    let mut bot = bot();
    bot.gpus = "9.0 8.6";
    bot.night().ok();
    bot.release("base", "1.1", "good");
    let is_waiting = |bot: &Bot| {
        assert_eq!(bot.listed("waiting"), ["base-1.1"]);
        assert_eq!(bot.listed("held"), [""; 0]);
        assert_eq!(bot.published(), AT_FIRST);
        assert!(!bot.causes().iter().any(|cause| cause.contains("1.1")));
    };

    bot.weather(&["no answer from 86"]);
    bot.night().exits(3).says("cuInit gives 999");
    is_waiting(&bot);
    bot.weather(&["all fail on 86"]);
    bot.night().exits(1).says("no test passed on that GPU");
    is_waiting(&bot);
    bot.weather(&[]);
    bot.gpus = "9.0";
    run(&mut bot.night_command(&["--gpu=86,90"]))
        .exits(3)
        .says("no GPU of sm_86");
    is_waiting(&bot);
    assert_eq!(bot.report()["changes"]["vanished"], json!([]));

    bot.gpus = "9.0 8.6";
    bot.night().ok();
    assert_eq!(bot.listed("published"), ["base-1.1"]);
}

#[test]
fn an_old_failure_is_neither_blamed_on_a_release_nor_forgotten() {
    let bot = bot();
    bot.night().ok();
    bot.weather(&["old fails in user"]);
    bot.release("base", "1.1", "good");
    bot.night()
        .exits(1)
        .says("a certificate has expired")
        .says("1 published");
    assert_eq!(bot.listed("published"), ["base-1.1"]);
    assert_eq!(bot.causes(), ["app-misc/user-1.0"]);
    bot.bash("git -C ../remote log -1 sync")
        .says("Still-failing: app-misc/user-1.0");
    let since = bot.report()["started"].clone();

    bot.release("user", "1.1", "good");
    bot.release("base", "1.2", "breaks-user");
    bot.night().exits(1);
    assert_eq!(bot.listed("published"), ["user-1.1"]);
    assert_eq!(bot.listed("held"), ["base-1.2"]);
    assert_eq!(bot.causes(), ["app-misc/base-1.2", "app-misc/user"]);
    bot.night().exits(1).says("Still failing (1)");
    assert_eq!(bot.causes(), ["app-misc/user-1.1"]);
    assert_eq!(bot.report()["causes"][0]["since"], since);

    bot.weather(&[]);
    bot.night().says("Fixed (1)");
}

#[test]
fn a_test_that_fails_in_one_run_of_its_cell_is_flaky() {
    let bot = bot();
    bot.night().ok();
    bot.release("solo", "1.1", "good");
    bot.write("../distfiles/jinx", "");
    bot.night()
        .ok()
        .says("1 published; 1 flaky test")
        .says("very bad luck");
}

#[test]
fn a_commit_that_breaks_a_package_stops_publishing_until_it_is_mended() {
    let bot = bot();
    let check = "specs/app-misc/solo/files/check.sh";
    bot.maintain(&format!("sed -i '2i [[ $2 != own ]] || exit 1' {check}"));
    bot.release("base", "1.1", "good");
    bot.night()
        .exits(1)
        .says("not published, because the change does not pass the gate");
    assert_eq!(bot.published(), AT_FIRST);
    bot.maintain(&format!("sed -i 2d {check}"));
    bot.night().ok();
    assert_eq!(bot.listed("published"), ["base-1.1"]);
}

#[test]
fn a_night_whose_push_was_overtaken_is_redone_on_top() {
    let bot = bot();
    bot.release("base", "1.1", "good");
    bot.bash("mv ../remote ../away").ok();
    bot.night()
        .exits(3)
        .says("fetching: ")
        .says("pushing: ")
        .says("1 not pushed")
        .never_says("Published");
    bot.bash("mv ../away ../remote").ok();
    bot.maintain("echo Hello > NOTES");
    bot.night().ok();
    assert_eq!(bot.published(), ["base-1.1", "solo-1.0", "user-1.0"]);

    bot.release("base", "1.2", "good");
    bot.bash("mv ../remote ../away").ok();
    bot.night().exits(3);
    bot.bash("mv ../away ../remote").ok();
    bot.night().ok();
    assert_eq!(bot.listed("published"), ["base-1.2"]);

    bot.maintain("echo Again >> NOTES");
    bot.bash("echo Mine > MINE; git add MINE; git commit -qm Mine")
        .ok();
    bot.night().exits(2).says("main has diverged");
    assert_eq!(bot.read("MINE"), "Mine\n");
    assert!(
        bot.read("../nights/last/index.html")
            .contains("main has diverged")
    );
}

/// The night is killed while it signs a commit. A night signs once for each commit on either branch.
#[test]
fn a_night_that_is_killed_at_any_commit_goes_on() {
    let bot = bot();
    let signer =
        "#!/bin/sh\nif rm $0.spare 2>/dev/null; then echo signature; else kill -KILL $PPID; fi\n";
    bot.write("../sign", signer);
    bot.bash(
        "chmod +x ../sign; git config commit.gpgsign true; git config gpg.program $PWD/../sign",
    )
    .ok();
    bot.release("base", "1.1", "new-interface");
    bot.release("user", "1.1", "new-interface");
    bot.release("solo", "1.1", "fails");
    assert_eq!(bot.night().code, None);
    for _ in 0..3 {
        assert_eq!(bot.published(), AT_FIRST);
        assert!(bot.read("../nights/index.html").contains("Cut off"));
        bot.write("../sign.spare", "");
        assert_eq!(bot.night().code, None);
    }
    bot.bash("git config commit.gpgsign false").ok();
    bot.night().exits(1);
    assert_eq!(bot.listed("published"), ["base-1.1", "user-1.1"]);
    assert_eq!(bot.causes(), ["app-misc/solo-1.1"]);
    bot.bash("test $(ls -d ../nights/2* | wc -l) = 1; test -z \"$(git status --porcelain)\"")
        .ok();
    bot.has_only_whole_commits();
}

#[test]
fn an_interrupted_night_says_so_and_goes_on() {
    let bot = bot();
    bot.release("base", "1.1", "good");
    bot.maintain("echo 'until [[ -e ${DOUBLE_STORE}/go ]]; do touch ${DOUBLE_STORE}/waits; sleep 0.1; done' >> specs/app-misc/base/files/check.sh");
    let night = start(bot.night_command(&[]));
    wait_until("a build ran", || bot.outside("store/waits").exists());
    bot.night().exits(3).says("another nvoverlay is changing");
    bot.bash(&format!("kill -TERM {}", night.id())).ok();
    finish(night)
        .exits(3)
        .says("run `nightly` again to continue it");
    let name = bot.report()["night"]["name"].clone();
    bot.write("../store/go", "");
    bot.night().ok();
    assert_eq!(bot.report()["night"]["name"], name);
}

#[test]
fn the_folder_keeps_its_last_nights_and_has_no_dead_link() {
    let bot = bot();
    let stored = include_str!("../fixtures/results-format-1.json");
    bot.write("../nights/2020-01-01/results.json", stored);
    bot.write("../nights/2020-01-02/notes.txt", "no night");
    for _ in 0..4 {
        run(&mut bot.night_command(&["--keep=3"])).ok();
    }
    assert!(!bot.outside("nights/2020-01-01").exists());
    assert_eq!(bot.read("../nights/2020-01-02/notes.txt"), "no night");
    assert_eq!(
        bot.report()["cells"][0]["history"],
        json!([null, "passed", "passed", "passed"])
    );

    let link = regex::Regex::new(r##"href="([^"#]+)""##).unwrap();
    let mut pages = vec![bot.outside("nights/index.html")];
    let mut next = 0;
    while let Some(page) = pages.get(next).cloned() {
        let text = std::fs::read_to_string(&page)
            .unwrap()
            .replace("&#x2f;", "/");
        for found in link.captures_iter(&text) {
            let target = page
                .with_file_name(&found[1])
                .canonicalize()
                .expect(&found[1]);
            if target.ends_with("index.html") && !pages.contains(&target) {
                pages.push(target);
            }
        }
        next += 1;
    }
    assert_eq!(pages.len(), 4);
    let middle = std::fs::read_to_string(&pages[2]).unwrap();
    assert!(middle.contains(r#"rel="prev""#) && middle.contains(r#"rel="next""#));
}

#[test]
fn named_packages_are_bumped_and_their_consumers_tested() {
    let bot = bot();
    bot.release("base", "1.1", "breaks-user");
    bot.release("solo", "1.1", "good");
    run(&mut bot.night_command(&["base"]))
        .exits(1)
        .never_says("solo");
    assert_eq!(bot.listed("held"), ["base-1.1"]);
    run(&mut bot.night_command(&["--env=GPU_TEST_FILTER=own"]))
        .exits(2)
        .says("the gate would accept none");
}

#[test]
fn with_no_branch_yet_the_whole_overlay_needs_proof() {
    let bot = bot();
    bot.weather(&["all fail on 90"]);
    run(&mut bot.night_command(&["--branch=other"]))
        .exits(1)
        .says("run `nvoverlay publish` once");
    bot.weather(&[]);
    run(&mut bot.night_command(&["--branch=other"])).ok();
    assert_eq!(bot.listed("published"), AT_FIRST);
    bot.bash("git -C ../remote rev-parse other").ok();
}

#[test]
fn a_stored_hold_and_a_stored_night_open_whole() {
    let bot = bot();
    let lock = "specs/app-misc/base/lock.json";
    let stored = include_str!("../fixtures/lock-with-a-hold.json")
        .replace("http://SERVER", &bot.server.url());
    bot.write(lock, &stored);
    bot.release("base", "1.1", "breaks-user");
    bot.run("bump").ok().says("passed over 1.1: held since ");
    assert_eq!(bot.read(lock), stored);

    let stored = include_str!("../fixtures/results-of-a-night.json");
    bot.write("night/results.json", stored);
    let again = bot.run("report night --json").exits(1).json();
    assert_eq!(
        again,
        serde_json::from_str::<serde_json::Value>(stored).unwrap()
    );
}
