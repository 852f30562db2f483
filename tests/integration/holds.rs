//! Tests that a hold ends when its cause may have gone.

use crate::support::{Bot, Engine, run};

fn bot() -> Bot {
    Bot::with(Engine::Double, &[("solo", "releases: {keep: 1}")])
}

#[test]
fn one_compiler_crash_holds_nothing() {
    let bot = bot();
    bot.release("solo", "1.1", "good");
    bot.write("../distfiles/crashes", "1");
    bot.night().ok().says("the cell failed in 1 of 2 runs");
    assert_eq!(bot.published(), ["solo-1.1"]);
}

#[test]
fn a_release_that_someone_locks_again_is_built_again() {
    let bot = bot();
    bot.night().ok();
    bot.release("solo", "1.1", "good");
    bot.write("../distfiles/crashes", "2");
    bot.night().exits(1).says("internal compiler error");
    let builds = bot.builds();
    bot.night().exits(1).says("1 held");
    assert_eq!(bot.builds(), builds);

    bot.maintain("nvoverlay bump solo --to 1.1");
    bot.night().ok();
    assert_eq!(bot.published(), ["solo-1.1"]);
}

#[test]
fn a_timeout_holds_a_release_until_the_limit_changes() {
    let bot = bot();
    bot.release("solo", "1.1", "slow");
    let night = |limit| run(&mut bot.night_command(&["--timeout", limit]));
    night("2s").exits(1).says("time limit of 2s ran out");
    night("2s").exits(1).never_says("trying");
    night("5m").ok();
    assert_eq!(bot.published(), ["solo-1.1"]);
}

#[test]
fn a_hold_ends_when_the_image_the_driver_or_a_package_of_gentoo_changes() {
    for cure in ["image", "driver", "gentoo"] {
        let bot = bot();
        bot.release("solo", "1.1", "needs-a-cure");
        let night = |is_cured: bool| {
            let mut night = bot.night_command(&["--tree=../tree"]);
            match cure {
                _ if !is_cured => &mut night,
                "image" => night.env("DOUBLE_IMAGE", "2"),
                "driver" => night.env("FAKE_DRIVER", "590.44.01"),
                _ => night.env("DOUBLE_CFLAGS", "-O1"),
            };
            run(&mut night)
        };
        bot.write("../tree/profiles/repo_name", "gentoo\n");
        night(false).exits(1);
        // A sync that changes nothing for this cell is no reason to try again.
        bot.write("../tree/profiles/news", "1");
        night(false).exits(1).never_says("trying");

        bot.weather(&["cured"]);
        bot.write("../tree/profiles/news", "22");
        night(true).ok();
        assert_eq!(bot.published(), ["solo-1.1"], "{cure}");
    }
}

#[test]
fn a_hold_from_an_earlier_release_of_the_program_is_tried_once_more() {
    let bot = Bot::new(Engine::Double);
    let stored = include_str!("../fixtures/lock-with-a-hold.json")
        .replace("http://SERVER", &bot.server.url());
    bot.release("base", "1.1", "breaks-user");
    bot.night().exits(1);
    bot.write("specs/app-misc/base/lock.json", stored);
    bot.bash("git commit -qam Hold; git push -q origin main")
        .ok();
    bot.night().exits(1).says("trying app-misc/base-1.1");
    bot.night().exits(1).never_says("trying");
}
