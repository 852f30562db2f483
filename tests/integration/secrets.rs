//! Tests that credentials in URLs and the values of `--env` are never written anywhere.

use std::path::Path;

use crate::support::{
    Bot, Engine, Lab, Project, Ran, Reply, SOURCE_SPEC, finish, run, start, wait_until,
};

/// Every secret in these tests has this word in it.
const MARK: &str = "hunter2";
const VALUE: &str = "it's \"hunter2\" again";
const URLS: &str = "https://bot:hunter2@example.org/a https://example.org/b?token=hunter2";

#[track_caller]
fn assert_clean(folder: &Path) {
    let files = Project::files_of(folder);
    assert!(!files.is_empty(), "{} is empty", folder.display());
    for (path, bytes) in files {
        let text = String::from_utf8_lossy(&bytes);
        let line = text.lines().find(|line| line.contains(MARK));
        assert_eq!(line, None, "{}", path.display());
    }
}

#[track_caller]
fn assert_night_is_clean(bot: &Bot, night: Ran) {
    night.never_says(MARK);
    assert_clean(&bot.outside("nights"));
    assert_clean(&bot.path("specs"));
    bot.bash("git log --all --patch").ok().never_says(MARK);
}

#[test]
fn a_night_hides_what_a_build_and_a_test_print() {
    let bot = Bot::new(Engine::Double);
    // The URLs come from a variable, because the script itself is committed.
    bot.maintain(
        r#"sed -i 's/echo "error: $\*"/echo "error: $* $API_TOKEN, $URLS, 1 time"/' specs/*/*/files/check.sh"#,
    );
    bot.release("solo", "1.1", "no-build");
    bot.release("base", "1.1", "fails");
    let mut night = bot.night_command(&["--env=API_TOKEN=hunter2-abc", "--env=ONE=1", "-v"]);
    let night = run(night.env("URLS", URLS)).exits(1);
    assert_night_is_clean(&bot, night);
    assert_clean(&bot.outside("cache"));

    let shown = "${API_TOKEN}, https://***@example.org/a https://example.org/b?token=***, 1 time";
    let results = bot.read("../nights/last/results.json");
    for failure in ["no such header", "wrong sum"] {
        assert!(results.contains(&format!("{failure} {shown}")), "{results}");
    }
}

#[test]
fn a_night_hides_the_credentials_of_a_remote_and_a_mirror_that_refuse_them() {
    for credentials in ["bot:hunter2", "hunter2"] {
        let bot = Bot::new(Engine::Double);
        bot.release("solo", "1.1", "good");
        let url = bot.server.url();
        let secret_url = url.replace("//", &format!("//{credentials}@"));
        for path in ["/mirror/index.html", "/repo/info/refs"] {
            bot.server
                .script(path, &[const { Reply::Status(401, "") }; 8]);
        }
        let night = run(&mut bot.equipped(&[
            "nightly",
            "--nights=../nights",
            "--retries=0",
            &format!("--push={secret_url}/repo"),
            &format!("--mirror={url}/base={secret_url}/mirror"),
        ]));
        let night = night.exits(3).says("401").says("git failed");
        assert_night_is_clean(&bot, night);
    }
}

#[test]
fn a_night_hides_the_token_of_a_remote_that_has_diverged() {
    let bot = Bot::new(Engine::Double);
    bot.maintain("echo theirs > NOTES");
    let remote = "https://hunter2@example.org/repo";
    bot.bash(&format!(
        "git config --global url.../remote.insteadOf {remote}; git commit -qm Ours --allow-empty"
    ))
    .ok();
    let night = ["nightly", "--nights=../nights", &format!("--push={remote}")];
    let night = run(&mut bot.equipped(&night)).says("diverged");
    assert_night_is_clean(&bot, night);
}

#[test]
fn a_repeat_command_takes_the_value_from_the_environment_and_a_new_value_is_not_reused() {
    let bot = Bot::new(Engine::Double);
    let test = |variable| run(&mut bot.equipped(&["test", "solo", "--reuse", "--env", variable]));
    let cell = || bot.results()["cells"][0].take();
    test("API_TOKEN=hunter2-abc").ok();
    let command = cell()["provenance"]["command"].as_str().unwrap().to_owned();
    assert!(command.contains(" --env=API_TOKEN "), "{command}");

    bot.paste(&command).exits(2).says("API_TOKEN is not set");
    for (value, is_reused) in [("hunter2-abc", true), ("hunter2-xyz", false)] {
        bot.paste(&format!("API_TOKEN={value} {command} --reuse"))
            .ok();
        assert_eq!(cell()["reused"] == true, is_reused, "{value}");
    }
}

#[test]
fn a_value_that_is_a_word_of_the_evidence_changes_no_verdict() {
    let bot = Bot::new(Engine::Double);
    let test = [
        "test",
        "solo",
        "--env=A=nvidia-stack",
        "--env=B=app-misc/solo-1.0",
        "--env=MY_KEY=passed",
    ];
    run(&mut bot.equipped(&test)).ok().says("3 passed");
}

#[test]
fn a_refused_argument_is_not_quoted_with_its_secret() {
    let project = Project::with_demo(SOURCE_SPEC).committed();
    for (line, hint) in [
        ("test --env API-TOKEN=hunter2", "`API-TOKEN` is not"),
        ("bump --mirror https://hunter2@example.org", "FROM=TO"),
    ] {
        project.run(line).exits(2).says(hint).never_says(MARK);
    }
}

#[test]
fn a_feed_with_credentials_is_read_and_they_reach_no_message_or_lock() {
    let bot = Bot::new(Engine::Double);
    let spec = "specs/app-misc/solo/package.yaml";
    bot.edit(spec, "url: http://", "url: http://bot:hunter2@");
    let page = Bot::page("solo");
    bot.server
        .script(&page, &[Reply::Status(401, ""), Reply::Html]);
    for failure in ["401", "not a usable feed"] {
        bot.run("outdated solo")
            .exits(3)
            .says(failure)
            .never_says(MARK);
    }
    bot.release("solo", "1.1", "good");
    bot.run("bump solo").ok().never_says(MARK);

    bot.edit(spec, "base: http://", "base: http://bot:hunter2@");
    bot.release("solo", "1.2", "good");
    bot.run("bump solo")
        .exits(2)
        .says("--mirror")
        .never_says(MARK);
    assert_eq!(bot.locked("app-misc/solo"), "1.0 1.1");
    assert!(!bot.read("specs/app-misc/solo/lock.json").contains(MARK));
    assert_clean(&bot.path("overlay"));
}

/// A spec that prints secrets. Its last test waits, so that the results folder can be read in the middle of a run.
const TELLING_SPEC: &str = r#"phases:
  src_compile: echo "built with ${API_TOKEN} ${URLS}"
  src_test: {before: 'declare -p API_TOKEN; (set -x; : "${API_TOKEN}")'}
test:
  commands:
    has it: '[[ ${API_TOKEN} == it*again ]]'
    tells: echo "${URLS}" > "${GPU_TEST_RESULTS}/own.txt"; echo "got ${API_TOKEN}"; false
    waits: echo "now it waits"; until [[ -e /run/nvoverlay/distfiles/go ]]; do sleep 0.2; done
"#;
const SLURM: [&str; 3] = [
    "--slurm=big=90",
    "--sbatch=--cpus-per-task=1",
    "--sbatch=--mem=100M",
];

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn no_secret_is_in_the_results_during_or_after_a_run_under_portage_and_slurm() {
    for scheduler in [&[][..], &SLURM] {
        let lab = Lab::new(TELLING_SPEC);
        let mut command = lab.test_command(scheduler);
        command.args([
            format!("--env=API_TOKEN={VALUE}"),
            format!("--env=URLS={URLS}"),
        ]);
        let child = start(command);
        wait_until("the last test began", || {
            lab.bash("grep -qx 'now it waits' results/cells/*/test.log")
                .code
                == Some(0)
        });
        let meanwhile = lab.bash("cp -a results ../meanwhile; touch $DISTDIR/go");
        finish(child).exits(1).never_says(MARK);
        meanwhile.ok();
        assert_clean(&lab.outside("meanwhile"));
        assert_clean(&lab.path("results"));
        assert_eq!(lab.outcomes()["has it"], "passed");
        for (file, text) in [
            ("build.log", "built with ${API_TOKEN} ${URLS}"),
            ("tests/journal.jsonl", "got ${API_TOKEN}"),
            ("tests/own.txt", "${URLS}"),
        ] {
            lab.bash(&format!("cat results/cells/*/{file}")).says(text);
        }
        if scheduler == SLURM {
            let modes = lab.bash("stat -c %a ../meanwhile/running/builds/*/layer | uniq");
            assert_eq!(modes.ok().stdout, "700\n");
        }
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_build_that_dies_with_a_secret_tells_it_to_nobody_and_its_kept_folder_is_private() {
    let lab = Lab::new("phases: {src_compile: 'die \"refused ${API_TOKEN}\"'}");
    let variable = format!("--env=API_TOKEN={VALUE}");
    lab.test(&[&variable, "--keep-work"])
        .exits(1)
        .never_says(MARK);
    lab.bash("cat results/cells/*/build.events")
        .says("refused ${API_TOKEN}");
    let modes = lab.bash("stat -c %a results/cells/*/work; rm -r results/cells/*/work");
    assert_eq!(modes.ok().stdout, "700\n");
    assert_clean(&lab.path("results"));
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_slurm_job_that_gets_no_environment_says_what_to_export() {
    let lab = Lab::new("");
    let mut command = lab.test_command(&SLURM);
    run(command.args(["--env=A=1", "--sbatch=--export=PATH"])).exits(3);
    lab.bash("cat results/slurm/build-0.out")
        .says("add NVOVERLAY_ENV_A to sbatch's --export");
}
