//! Tests that a hold stays when a feed temporarily omits the held release.

use crate::support::{Bot, Engine, Project, SOURCE_SPEC};

#[test]
fn a_hold_stays_when_a_page_is_cut_short_and_ends_when_the_archive_is_gone() {
    let bot = Bot::new(Engine::Double);
    bot.release("solo", "1.1", "fails");
    bot.night().exits(1);
    let is_held = || {
        bot.read("specs/app-misc/solo/lock.json")
            .contains("\"held\"")
    };
    assert!(is_held());

    let links = "<a href=\"solo-1.0-amd64.tar.gz\"></a>\n<a href=\"solo-1.0-arm64.tar.gz\"></a>\n<a href=\"so";
    bot.server.put(&Bot::page("solo"), links);
    bot.night();
    assert!(is_held());

    bot.server.remove("/solo/solo-1.1-amd64.tar.gz");
    bot.night().ok();
    assert!(!is_held());
}

#[test]
fn a_hold_stays_while_a_list_of_tags_lacks_it_and_ends_when_the_spec_ignores_it() {
    const LOCK: &str = "specs/app-misc/demo/lock.json";
    let project = Project::with_demo(SOURCE_SPEC);
    project.serve_tags(&["v1.0", "v2.0"]);
    let read = || serde_json::from_str::<serde_json::Value>(&project.read(LOCK)).unwrap();
    let mut lock = read();
    project.run("bump").ok();
    let releases = read()["releases"].as_array().unwrap().clone();
    lock["held"] = serde_json::json!([{
        "reason": "failed", "why": "wrong sum", "since": "2026-01-01", "inputs": "0".repeat(64),
        "release": releases.last(),
    }]);
    project.write(LOCK, lock.to_string());
    project.bash("rm -r overlay; nvoverlay generate").ok();

    project.serve_tags(&["v1.0"]);
    project.run("bump").ok().says("wrong sum");

    project.serve_tags(&["v1.0", "v2.0"]);
    project.edit(
        "specs/app-misc/demo/package.yaml",
        "github: example/demo",
        "github: {repo: example/demo, ignore: v2.0}",
    );
    project.run("bump").ok().never_says("wrong sum");
}
