//! Tests of a night during which maintainers push, and of a night after the clock was wrong.

use crate::support::{Bot, Engine};

fn bot() -> Bot {
    Bot::with(Engine::Double, &[("solo", "releases: {keep: 1}")])
}

const REMOVE_THE_LAST_COMMIT: &str = "git -C ../remote update-ref refs/heads/main main^";

/// Runs the script once, just before the night's next commit is signed.
fn in_mid_night(bot: &Bot, script: &str) {
    let once = format!("#!/bin/bash\ncd {}\n", bot.outside("project").display())
        + &format!("if mkdir ../happened; then ({script}) </dev/null >&2; fi\necho signature\n");
    bot.write("../sign", once);
    bot.bash(
        "chmod +x ../sign; git config commit.gpgsign true; git config gpg.program $PWD/../sign",
    )
    .ok();
}

#[test]
fn a_commit_that_a_forced_push_has_removed_stays_removed() {
    let bot = bot();
    bot.maintain("echo Mistake > MISTAKE");
    bot.night().ok();
    bot.bash(REMOVE_THE_LAST_COMMIT).ok();
    bot.release("solo", "1.1", "good");
    bot.night().ok();
    assert_eq!(bot.published(), ["solo-1.1"]);
    bot.bash("git -C ../remote ls-tree main")
        .ok()
        .never_says("MISTAKE");
}

#[test]
fn a_commit_that_is_removed_during_the_night_stays_removed() {
    let bot = bot();
    bot.maintain("echo Mistake > MISTAKE");
    bot.release("solo", "1.1", "good");
    in_mid_night(&bot, REMOVE_THE_LAST_COMMIT);
    bot.night().ok();
    assert_eq!(bot.published(), ["solo-1.1"]);
    bot.bash("git -C ../remote ls-tree main")
        .ok()
        .never_says("MISTAKE");
}

#[test]
fn the_night_stops_if_a_persons_unpushed_commit_stands_on_one_that_was_removed() {
    let bot = bot();
    bot.maintain("echo Mistake > MISTAKE");
    bot.bash("git pull -q origin main; echo Mine > MINE; git add MINE; git commit -qm Mine")
        .ok();
    bot.bash(REMOVE_THE_LAST_COMMIT).ok();
    for _ in 0..2 {
        bot.night().exits(2).says("main has diverged");
    }
    bot.bash("git -C ../remote ls-tree main")
        .ok()
        .never_says("MISTAKE");
}

#[test]
fn a_night_catches_up_with_a_push_that_came_during_it() {
    let bot = bot();
    bot.maintain("echo Hello > NOTES");
    bot.release("solo", "1.1", "good");
    in_mid_night(
        &bot,
        "cd ../theirs; echo More >> NOTES; git commit -qam More; git push -q",
    );
    bot.night().ok().says("has moved on");
    assert_eq!(bot.listed("published"), ["solo-1.1"]);
    assert_eq!(bot.published(), ["solo-1.1"]);
    assert_eq!(bot.builds(), ["app-misc/solo-1.1", "app-misc/solo-1.0"]);
    bot.bash("git -C ../remote show main:NOTES").says("More");
}

#[test]
fn a_night_has_todays_date_after_the_clock_was_ahead() {
    let bot = bot();
    bot.night().ok();
    bot.bash("cd ../nights; mv $(readlink last) 2999-01-01; ln -sfn 2999-01-01 last")
        .ok();
    let today = bot.bash("date -u +%F").stdout.trim().to_owned();
    for (name, earlier_nights) in [(today.clone(), 1), (format!("{today}.2"), 2)] {
        bot.night().ok();
        assert_eq!(bot.report()["night"]["name"], name);
        assert_eq!(
            bot.report()["nights"].as_array().unwrap().len(),
            earlier_nights
        );
    }
}
