//! Tests of `nightly --notify`.

use crate::support::{Bot, Engine, Ran, run};

const NOTIFY: &str =
    r#"--notify=[ ! -e ../down ] && { printf '%s\n' "$NVOVERLAY_HEADLINE"; cat; } >../notice"#;

fn bot() -> Bot {
    Bot::with(Engine::Double, &[("solo", "releases: {keep: 1}")])
}

/// Runs a night. Also returns the notice that the `--notify` command received, if that command ran.
fn night(bot: &Bot) -> (Ran, Option<String>) {
    let ran = run(&mut bot.night_command(&[NOTIFY]));
    let notice = std::fs::read_to_string(bot.outside("notice")).ok();
    let _ = std::fs::remove_file(bot.outside("notice"));
    (ran, notice)
}

/// Runs a night, and returns the lines under the notice's first heading.
#[track_caller]
fn news(bot: &Bot, exit: i32) -> Vec<String> {
    let (ran, notice) = night(bot);
    ran.exits(exit);
    let Some(notice) = notice else {
        return Vec::new();
    };
    let (_, rest) = notice
        .split_once("## New tonight\n\n")
        .expect("a notice has news");
    let items = rest.lines().map_while(|line| line.strip_prefix("- "));
    items.map(|it| it.replace("app-misc/", "")).collect()
}

const NOTHING: [&str; 0] = [];

#[test]
fn a_person_hears_of_each_thing_once() {
    let bot = bot();
    assert_eq!(news(&bot, 0), NOTHING);
    bot.release("solo", "1.1", "fails");
    assert_eq!(news(&bot, 1), ["Held: solo-1.1"]);
    assert_eq!(news(&bot, 1), NOTHING);
    bot.release("solo", "1.2", "good");
    assert_eq!(news(&bot, 0), ["Published: solo-1.2"]);

    // Without the cache, the tests run again.
    bot.weather(&["old fails in solo"]);
    std::fs::remove_dir_all(bot.outside("cache")).unwrap();
    assert_eq!(news(&bot, 1), ["Failing: solo-1.2", "1 new failure"]);
    assert_eq!(news(&bot, 1), NOTHING);
    bot.weather(&[]);
    assert_eq!(news(&bot, 0), ["1 fixed failure"]);
}

#[test]
fn the_command_gets_the_headline_and_the_nights_markdown() {
    let bot = bot();
    bot.release("solo", "1.1", "good");
    let notice = night(&bot).1.unwrap();
    let (headline, markdown) = notice.split_once('\n').unwrap();
    assert_eq!(headline, "Passed (1 passed); 1 published");
    assert_eq!(markdown, bot.read("../nights/last/summary.md"));
}

#[test]
fn news_that_could_not_be_told_is_told_on_the_next_night() {
    let bot = bot();
    bot.release("solo", "1.1", "fails");
    bot.write("../down", "");
    night(&bot)
        .0
        .exits(3)
        .says("--notify: sh failed (exit status: 1): it printed nothing");
    assert_eq!(news(&bot, 3), NOTHING);
    bot.night().exits(1);
    std::fs::remove_file(bot.outside("down")).unwrap();
    assert_eq!(news(&bot, 1), ["Held: solo-1.1"]);
    assert_eq!(news(&bot, 1), NOTHING);
}

#[test]
fn a_broken_machine_or_feed_is_news_on_its_first_night() {
    let mut bot = bot();
    assert_eq!(news(&bot, 0), NOTHING);
    bot.gpus = "8.6";
    assert_eq!(news(&bot, 3).len(), 1);
    assert_eq!(news(&bot, 3), NOTHING);

    bot.gpus = "9.0";
    bot.server.put(&Bot::page("solo"), "We have moved.");
    assert!(news(&bot, 3)[0].starts_with("Problem: solo"));
    assert_eq!(news(&bot, 3), NOTHING);
}

#[test]
fn each_gpu_that_breaks_is_news() {
    let mut bot = bot();
    bot.gpus = "8.6 9.0";
    bot.weather(&["no answer from 86"]);
    assert_eq!(news(&bot, 3), [r"Could not be tested: cells for sm\_86"]);
    bot.weather(&["no answer from 86", "no answer from 90"]);
    std::fs::remove_dir_all(bot.outside("cache")).unwrap();
    assert_eq!(news(&bot, 3), [r"Could not be tested: cells for sm\_90"]);
}

#[test]
fn each_mistake_in_a_spec_is_news_and_what_was_known_before_it_is_not() {
    let bot = bot();
    bot.release("solo", "1.1", "fails");
    bot.upload("solo", "1.2", "amd64", "good");
    bot.announce("solo", "1.2", "amd64");
    assert_eq!(news(&bot, 1), ["Held: solo-1.1", "Passed over: solo 1.2"]);
    for key in ["colour", "flavour"] {
        bot.append(
            "specs/app-misc/solo/package.yaml",
            &format!("{key}: none\n"),
        );
        assert!(news(&bot, 2)[0].contains(key));
        bot.bash("git checkout -q specs").ok();
    }
    assert_eq!(news(&bot, 1), NOTHING);
}

#[test]
fn a_command_may_leave_a_process_in_the_background() {
    let bot = bot();
    bot.release("solo", "1.1", "good");
    // The background process ends when the test's folder is removed.
    let command = "--notify=while [ -d $PWD ]; do sleep 1; done &";
    run(&mut bot.night_command(&[command])).ok();
}

#[test]
fn a_night_that_cannot_start_tells_why() {
    let bot = bot();
    bot.write("../nights", "This is no folder.");
    let (ran, notice) = night(&bot);
    let said = ran.exits(3).stderr;
    let notice = notice.unwrap();
    let reason = notice.lines().last().unwrap().trim();
    assert!(
        notice.starts_with("The night could not start") && said.contains(reason),
        "{notice}"
    );
}
