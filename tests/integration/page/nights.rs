//! What the pages of several nights say about one held release.

use serde_json::{Value, json};

use super::browser::{DESKTOP, PHONE, Question, ask_all};
use crate::support::{Bot, Engine, PACKAGES, run};

const ERROR: &str = "commands: own: failed\nerror: the library gives a wrong product";

/// Runs a night in a container image with this ID, and returns the name of the night's folder.
fn night(bot: &Bot, image: &str, arguments: &[&str]) -> String {
    run(bot.night_command(arguments).env("DOUBLE_IMAGE", image));
    let last = std::fs::read_link(bot.outside("nights/last")).unwrap();
    last.display().to_string()
}

/// Returns the names of two nights. The second one holds base-1.1, which breaks `user`.
fn hold_a_release(bot: &Bot) -> [String; 2] {
    let first = night(bot, "1", &[]);
    bot.release("base", "1.1", "breaks-user");
    [first, night(bot, "1", &[])]
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_held_release_has_one_date_its_true_history_and_its_error_on_every_night() {
    let bot = Bot::with(Engine::Double, &PACKAGES[..2]);
    let [one, two] = hold_a_release(&bot);
    let [three, four, five] = ["1", "1", "2"].map(|image| night(&bot, image, &[]));

    let dates = "
        const date = it => [it.textContent, it.href?.split('/').at(-2) ?? null];
        return {
            title: texts('header b'), dates: all('.night').map(date),
            news: texts('#news'), tags: texts('h3 .new'),
        }";
    let retried = "
        const marks = all('.cell')[0].querySelectorAll('.history .mark');
        return {
            history: [...marks].map(it => `${it.textContent} ${it.title}`),
            dated: texts('.cell[open] dd .periods li'),
            rows: texts('#matrix tbody th'),
            marks: all('#matrix a').map(it => it.title.split(': ')[0]),
            cells: texts('.cell summary b'),
        }";
    let old_hold = "
        const read = async link => (await fetch(link.href)).text();
        const cell = page.querySelector('#holds .to-cell');
        const earlier = new DOMParser().parseFromString(await read(cell), 'text/html');
        return {
            error: all('#holds .error').map(it => it.textContent),
            night: cell.pathname.split('/').at(-2),
            cell: earlier.querySelector(cell.hash).closest('.cell').querySelector('b').textContent,
            logs: await Promise.all(all('#holds .log').map(async it => (await fetch(it.href)).ok && it.text)),
            advice: texts('#holds .next code'),
            reuse: texts('#reuse'),
            fits: page.documentElement.scrollWidth <= page.documentElement.clientWidth,
        }";
    let index = "
        const cards = all('section'), colour = it => view.getComputedStyle(it).borderLeftColor;
        return {
            news: cards.map(it => it.querySelector('.news')?.textContent ?? it.querySelector('small').textContent),
            likeTheNightOfTheHold: cards.map(it => colour(it) == colour(cards[3])),
        }";
    let page = |name: &str, width, body| Question::new(&format!("../nights/{name}"), width, body);
    let [on_two, on_five, retried, old_hold, index] = ask_all(
        &bot,
        [
            page(&two, DESKTOP, dates),
            page(&five, DESKTOP, dates),
            page(&five, DESKTOP, retried),
            page(&four, PHONE, old_hold),
            page(".", DESKTOP, index),
        ],
    );

    // The cause and the hold have the date. From the third night on, the failed cell has it too.
    let expected = json!({
        "title": [two], "dates": [[two, two], [two, two]],
        "news": ["new tonight Held: app-misc/base-1.1"], "tags": ["new tonight", "new tonight"],
    });
    assert_eq!(on_two, expected);
    let expected = json!({
        "title": [five], "dates": [[two, two], [two, two], [two, two]],
        "news": ["Nothing is new tonight."], "tags": [],
    });
    assert_eq!(on_five, expected);

    let with_held = "app-misc/user-1.0 sm_90 with app-misc/base-1.1 (held)";
    let labels = [
        with_held,
        "app-misc/base-1.0 sm_90",
        "app-misc/user-1.0 sm_90 with app-misc/base-1.0",
    ];
    let [absent, failed] = [
        |it| format!("· {it}: no result"),
        |it| format!("✗ {it}: failed"),
    ];
    let gap = format!("{three} to {four}");
    let expected = json!({
        "history": [absent(&one), failed(&two), absent(&three), absent(&four), failed(&five)],
        "dated": [absent(&one), failed(&two), absent(&gap), failed(&five)],
        "rows": [
            "app-misc/user-1.0 with app-misc/base-1.1 held",
            "app-misc/base-1.0",
            "app-misc/user-1.0 with app-misc/base-1.0",
        ],
        "marks": labels, "cells": labels,
    });
    assert_eq!(retried, expected);

    let expected = json!({
        "error": [ERROR], "night": two, "cell": with_held, "logs": ["build.log", "test.log"],
        "advice": ["<app-misc/base-1.1", "nvoverlay generate"], "fits": true,
        "reuse": ["This run reused 2 of its 2 results from earlier runs. The oldest reused result is under an hour old."],
    });
    assert_eq!(old_hold, expected);

    let quiet = "nothing new";
    let expected = json!({
        "news": [quiet, quiet, quiet, "Held: app-misc/base-1.1", quiet],
        "likeTheNightOfTheHold": [false, false, false, true, false],
    });
    assert_eq!(index, expected);
}

#[test]
fn a_hold_keeps_its_date_error_and_logs_when_it_is_locked_again_or_its_night_is_removed() {
    let bot = Bot::with(Engine::Double, &PACKAGES[..2]);
    let [_, two] = hold_a_release(&bot);
    bot.maintain("nvoverlay bump base --to 1.1");
    let three = night(&bot, "1", &[]);
    let report = bot.report();
    assert_eq!(report["night"]["held"][0]["since"], two);
    assert_eq!(report["causes"][0]["since_night"], two);
    assert_eq!(
        report["night"]["news"],
        json!(["Held again: app-misc/base-1.1"])
    );

    // A night that cannot read the locks shows the holds of the night before.
    bot.append("specs/app-misc/base/package.yaml", "colour: none\n");
    night(&bot, "1", &[]);
    assert_eq!(bot.listed("held"), ["base-1.1"]);
    bot.bash("git checkout -q specs").ok();
    let five = night(&bot, "1", &[]);
    night(&bot, "1", &["--keep=3"]);
    let failure = &bot.report()["night"]["held"][0]["failure"];
    assert_eq!([&failure["night"], &failure["error"]], [&three, ERROR]);
    assert!(
        bot.outside("nights/last")
            .join(failure["logs"][0].as_str().unwrap())
            .is_file()
    );
    assert!(
        bot.read("../nights/last/summary.md")
            .contains("the library gives a wrong product")
    );

    let page = bot.read(&format!("../nights/{five}/index.html"));
    assert!(page.contains(&two) && !page.replace("&#x2f;", "/").contains(&format!("../{two}/")));
}

#[test]
fn a_machine_fault_is_shown_only_with_a_candidate_that_the_cell_used() {
    let bot = Bot::new(Engine::Double);
    night(&bot, "1", &[]);
    bot.release("solo", "1.1", "no-build");
    night(&bot, "1", &[]);
    night(&bot, "broken", &[]);
    let report = bot.report();
    let cells = report["cells"].as_array().unwrap();
    let describe = |it: &Value| {
        let (cell, verdict) = (&it["cell"], &it["verdict"]);
        json!([cell["package"], cell["version"], verdict, it["candidate"]])
    };
    let expected = ["base", "solo", "user"]
        .map(|name| json!([format!("app-misc/{name}"), "1.0", "environment", null]));
    let mut found = Vec::from_iter(cells.iter().map(describe));
    found.sort_by_key(Value::to_string);
    assert_eq!(found, expected);
}
