//! Tests of the example workflows and systemd units.
//! Their own checkers must accept them, and their nvoverlay commands must work.

use crate::support::{Bot, Engine, Project, repository, rig};

const WORKFLOWS: [&str; 2] = ["github-nightly.yml", "github-pull-request.yml"];
const SERVICE: &str = "nvoverlay-nightly.service";
const MANUAL: &str = "../docs/bots/run-every-night.md";

fn example(name: &str) -> String {
    std::fs::read_to_string(repository().join("examples").join(name)).unwrap()
}

/// Returns the line of the example `name` that runs `command`, with added options for the fake container engine.
fn line(name: &str, command: &str) -> String {
    let text = example(name);
    let line = text[text.find(&format!("nvoverlay {command} ")).unwrap()..]
        .lines()
        .next();
    format!("{} --engine=docker --image=double", line.unwrap())
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn actionlint_and_systemd_accept_the_examples() {
    let project = Project::empty();
    for name in WORKFLOWS {
        project.write(name, example(name));
        project
            .bash(&format!(
                "{}/linters/bin/actionlint {name}",
                rig().display()
            ))
            .ok();
    }

    let installed =
        example(SERVICE).replace("/usr/local/bin/nvoverlay", env!("CARGO_BIN_EXE_nvoverlay"));
    project.write(SERVICE, installed);
    project.write(
        "nvoverlay-nightly.timer",
        example("nvoverlay-nightly.timer"),
    );
    // systemd-analyze prints only a warning for an unknown key, and does not fail.
    let verified = project
        .bash("systemd-analyze verify ./nvoverlay-nightly.{service,timer}")
        .ok();
    assert_eq!(verified.stderr, "");
}

#[test]
fn each_nightly_example_publishes_a_release() {
    let bot = Bot::new(Engine::Double);
    // A fake `gh` and a fake `mail` keep the examples from sending anything.
    bot.bash(r#"mkdir ../bin; for program in gh mail; do printf '#!/bin/sh\n{ echo "$@"; cat; } >"$0.got"\n' >../bin/$program; done; chmod +x ../bin/*"#).ok();
    for (name, version) in [(WORKFLOWS[0], "1.1"), (SERVICE, "1.2"), (MANUAL, "1.3")] {
        bot.release("base", version, "good");
        let line = line(name, "nightly").replace("%S", "~").replace("$$", "$");
        bot.paste(&format!("PATH=$PWD/../bin:$PATH {line}")).ok();
        assert_eq!(bot.published()[0], format!("base-{version}"));
    }
    bot.bash("test -s ~/nights/last/summary.md").ok();
    let headline = "Passed (3 passed); 1 published";
    let (issue, mail) = (bot.read("../bin/gh.got"), bot.read("../bin/mail.got"));
    assert!(
        issue.starts_with(&format!(
            "issue create --title {headline} --body-file -\n# Passed"
        )),
        "{issue}"
    );
    assert!(
        mail.starts_with(&format!("-s nvoverlay: {headline} root\n# Passed")),
        "{mail}"
    );
}

#[test]
fn the_pull_request_example_builds_what_changed_with_no_gpu() {
    let mut bot = Bot::new(Engine::Double);
    bot.gpus = "";
    for (version, behaviour, code) in [("1.1", "fails", 0), ("1.2", "no-build", 1)] {
        bot.release("base", version, behaviour);
        bot.run("bump --commit").ok();
        bot.paste(&line(WORKFLOWS[1], "test"))
            .exits(code)
            .says("app-misc/user-1.0")
            .never_says("solo");
    }
    bot.bash("test -s ~/results/summary.md").ok();
}
