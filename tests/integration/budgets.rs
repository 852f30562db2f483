//! Tests of `edges` (the oldest and newest CUDA releases), of `nightly --budget`, and of which packages a night covers.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Bot, Engine, Project, Ran, run};

const TOOLKITS: [&str; 6] = ["11.8", "12.6", "12.8", "12.9", "13.0", "13.1"];
const EDGES: [&str; 3] = ["11.8", "12.9", "13.1"];
const BETWEEN: [&str; 3] = ["12.6", "12.8", "13.0"];

/// Makes a bot whose package `user` accepts any release of the CUDA toolkit `kit`.
/// Each release of `kit` installs a file `only-RELEASE`.
fn bot(releases: &str) -> Bot {
    bot_with(Engine::Double, &TOOLKITS, releases)
}

fn bot_with(engine: Engine, toolkits: &[&str], releases: &str) -> Bot {
    let bot = Bot::bare(engine);
    bot.edit(
        "specs/overlay.yaml",
        "dev-util/nvidia-cuda-toolkit",
        "app-misc/kit",
    );
    bot.add_spec("kit", "releases: {series: 2}");
    bot.add_spec(
        "user",
        &format!("releases: {releases}\ncuda: {{majors: [11, 12, 13]}}"),
    );
    for release in toolkits {
        bot.release("kit", release, &format!("only-{release}"));
        bot.run(&format!("bump kit --to {release}")).ok();
    }
    bot.release("user", "1.0", "good");
    bot.run("bump user").ok();
    bot.started()
}

fn night(bot: &Bot, arguments: &[&str]) -> Ran {
    run(&mut bot.night_command(arguments))
}

/// Lists the CUDA releases of the cells for one version of `user`, in one of the last report's lists.
fn releases(bot: &Bot, list: &str, version: &str) -> Vec<String> {
    let report = bot.report();
    let cells = report[list]
        .as_array()
        .into_iter()
        .flatten()
        .map(|it| &it["cell"]);
    let own = cells.filter(|it| it["package"] == "app-misc/user" && it["version"] == version);
    let mut releases = Vec::from_iter(own.map(|it| it["cuda"].as_str().unwrap().to_owned()));
    releases.sort();
    releases
}

#[test]
fn the_shipped_default_is_small_and_has_every_version_that_can_run() {
    let project = Project::frozen();
    project.run("generate").ok();
    let plan = |more: &str| {
        let line = format!("test --dry-run --build-only --sm 90 --json {more}");
        project.run(line.trim()).ok().json()
    };
    let versions = |plan: &Value| {
        let runnable = plan["cells"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["runnable"] == true);
        BTreeSet::from_iter(runnable.map(|it| format!("{} {}", it["package"], it["version"])))
    };
    let store = |plan: &Value| plan["outlook"]["bytes"]["store"].as_u64().unwrap();
    let (edges, all) = (plan(""), plan("--cuda all"));
    let cells = edges["cells"].as_array().unwrap().iter();
    assert!(cells.filter(|it| it["runnable"] == true).count() <= 80);
    assert_eq!(versions(&edges), versions(&all));
    assert!(store(&edges) <= store(&all) / 2 && store(&edges) <= 350 << 30);
}

#[test]
fn each_gpu_has_edges_of_its_own() {
    let project = Project::frozen();
    for (arguments, expected) in [
        ("nvcomp --sm 90", "11.8 12.9 13.5"),
        ("nvcomp --sm 70,120", "11.8 12.8 12.9 13.5"),
        ("nvcomp --sm 90 --driver 575.57.08", "11.8 12.9"),
        ("nvcomp --sm 90 --cuda Edges,13", "13.0 13.5"),
        ("nvcomp --sm 90 --cuda 12", "12.6 12.8 12.9"),
        (
            "nvcomp --sm 90 --with <nvidia-cuda-toolkit-13.2",
            "11.8 12.9 13.1",
        ),
    ] {
        let plan = project.run(&format!("plan --json {arguments}")).ok().json();
        let cells = plan["cells"].as_array().unwrap().iter();
        let releases = Vec::from_iter(cells.map(|it| it["cuda"].as_str().unwrap()));
        assert_eq!(releases.join(" "), expected, "{arguments}");
    }
    project
        .run("plan cudnn-9.14.0.64 --sm 70")
        .ok()
        .says("needs sm_75 or newer");
    project
        .run("plan --cuda edge")
        .exits(2)
        .says("write all, edges");
}

#[test]
fn a_budget_tests_the_rest_after_publishing_and_says_what_it_left() {
    let bot = bot("{keep: 1}");
    bot.release("user", "1.1", "fails-with-12.8");
    night(&bot, &["--budget=0"])
        .ok()
        .says("the budget left 3 cells untested")
        .says("it has no result yet");
    assert_eq!(bot.listed("published"), ["user-1.1"]);
    assert_eq!(releases(&bot, "cells", "1.1"), EDGES);
    assert_eq!(releases(&bot, "postponed", "1.1"), BETWEEN);

    night(&bot, &["--budget=1h"])
        .exits(1)
        .says("a rounding error")
        .never_says("budget left");
    assert_eq!(releases(&bot, "cells", "1.1"), TOOLKITS);

    let builds = bot.builds();
    night(&bot, &["--budget=0"])
        .ok()
        .says("of which 1 failed last time")
        .never_says("Vanished");
    for file in ["summary.md", "index.html"] {
        let text = bot.read(&format!("../nights/last/{file}"));
        assert!(
            text.contains("CUDA 12.8 sm")
                && text.contains("its last result is failed, and under an hour old"),
            "{text}"
        );
        assert!(
            text.contains("passed, under an hour old")
                || text.contains("reused, and under an hour old"),
            "{text}"
        );
    }

    bot.night().ok().never_says("Vanished").never_says("budget");

    // The previous night did not run the failing cell. That must not make the old failure count as a new failure.
    night(&bot, &["--budget=1h"])
        .exits(1)
        .says("Still failing")
        .never_says("New failures");
    assert_eq!(bot.builds(), builds);
}

#[test]
fn no_build_begins_once_the_budget_is_spent() {
    let bot = bot("{keep: 1}");
    bot.night().ok();
    let before = bot.builds().len();
    // The first build for a CUDA release between the oldest and the newest takes the whole budget.
    bot.weather(&["a build takes 4 s"]);
    night(&bot, &["--budget=4s"]).ok();
    let reached = bot.builds().len() - before;
    assert!(reached <= 1);
    assert_eq!(releases(&bot, "postponed", "1.0"), BETWEEN[reached..]);
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_slurm_builds_that_are_still_pending_when_the_budget_is_spent_leave_the_queue() {
    let bot = bot("{keep: 1}");
    // The fake container engine cannot pack a layer, so the results for the oldest and newest CUDA releases must come
    // from the cache.
    bot.night().ok();
    // The night's second test run has the cells of the other CUDA releases, so its Slurm jobs are kept pending.
    bot.write("../bin/sbatch", "#!/bin/sh\ncase $* in */tries/2/*) set -- --hold --comment=pending-build \"$@\" ;; esac\nexec /usr/bin/sbatch \"$@\"\n");
    let night = "nvoverlay nightly user --nights=../nights --engine=docker --image=double --slurm=big=90,580.95.05 --budget=45s";
    bot.paste(&format!(
        "chmod +x ../bin/sbatch; PATH=$PWD/../bin:$PATH {night}"
    ))
    .ok()
    .says("pending: JobHeldUser");
    assert_eq!(releases(&bot, "cells", "1.0"), EDGES);
    assert_eq!(releases(&bot, "postponed", "1.0"), BETWEEN);
    // Other tests keep jobs pending in the same cluster, so the comment marks the jobs of this test.
    let comments = bot.bash("squeue --noheader --format=%k").ok();
    comments.never_says("pending-build");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_slurm_cells_that_still_wait_for_a_gpu_when_the_budget_is_spent_leave_the_queue() {
    let bot = bot_with(Engine::Real, &["13.0", "13.1", "13.2"], "{keep: 1}");
    bot.write("../bin/sbatch", "#!/bin/sh\ncase $* in */tries/2/*test-*) set -- --hold \"$@\" ;; esac\nexec /usr/bin/sbatch \"$@\"\n");
    run(&mut bot.night_command(&["user"])).ok();
    let setup = bot.setup("bubblewrap").join(" ");
    let night = format!(
        "nvoverlay nightly user --nights=../nights {setup} --slurm=big=90,580.95.05 --budget=150s"
    );
    bot.paste(&format!(
        "chmod +x ../bin/sbatch; PATH=$PWD/../bin:$PATH {night}"
    ))
    .ok()
    .says("CUDA 13.1 sm_90: Slurm job")
    .says("the budget left 1 cell untested");
}

#[test]
fn with_the_whole_matrix_a_budget_spares_only_the_versions_that_have_not_changed() {
    let bot = bot("{series: 1}");
    bot.release("user", "2.0", "good");
    night(&bot, &["--cuda=all", "--budget=0"]).ok();
    assert_eq!(releases(&bot, "cells", "1.0"), EDGES);
    assert_eq!(releases(&bot, "cells", "2.0"), TOOLKITS);
}

#[test]
fn a_new_toolkit_between_the_edges_is_tested_with_the_newest_version_of_each_consumer() {
    let bot = bot("{series: 1}");
    bot.maintain(
        "sed -i 's/^releases: .*/releases: {series: 2, keep: 1}/' specs/app-misc/kit/package.yaml",
    );
    bot.release("user", "2.0", "good");
    bot.night().ok();
    bot.release("kit", "12.8.1", "breaks-user");
    bot.night().exits(1);
    assert_eq!(bot.listed("held"), ["kit-12.8.1"]);

    bot.release("kit", "12.8.2", "good");
    bot.night().ok();
    assert_eq!(bot.listed("published"), ["kit-12.8.2"]);
    assert_eq!(releases(&bot, "cells", "1.0"), EDGES);
    assert_eq!(
        releases(&bot, "cells", "2.0"),
        ["11.8", "12.8", "12.9", "13.1"]
    );
}

#[test]
fn a_release_stays_held_when_the_edges_move_past_the_cell_that_failed() {
    let bot = bot("{keep: 1}");
    bot.release("user", "1.1", "fails-with-13.1");
    bot.night().exits(1);
    bot.release("kit", "13.2", "good");
    bot.night().exits(1);
    assert_eq!(bot.listed("published"), ["kit-13.2"]);
    assert_eq!(bot.listed("held"), ["user-1.1"]);
}

#[test]
fn a_night_covers_the_packages_that_the_settings_name_and_what_their_releases_touch() {
    let bot = Bot::new(Engine::Double);
    let cover = |list: &str| {
        format!("sed -i '/^  packages:/d; /^test:/a\\  packages: {list}' specs/overlay.yaml")
    };
    bot.maintain(&cover("[app-misc/b*]"));
    bot.release("base", "1.1", "breaks-user");
    bot.release("solo", "1.1", "good");
    bot.night().exits(1).never_says("solo");
    assert_eq!(bot.listed("held"), ["base-1.1"]);

    night(&bot, &["solo"]).exits(1);
    assert_eq!(bot.listed("published"), ["solo-1.1"]);

    // A bad commit by a person is held, even in a package that the night does not cover, and it blocks no other
    // release.
    bot.release("solo", "1.2", "fails");
    bot.release("base", "1.2", "good");
    bot.maintain("nvoverlay bump solo");
    bot.night().exits(1);
    assert_eq!(bot.listed("published"), ["base-1.2"]);
    assert_eq!(bot.listed("held"), ["solo-1.2"]);

    bot.bash(&cover("[app-misc/*, dev-lbis/*]")).ok();
    bot.run("check")
        .exits(2)
        .says("`dev-lbis/*` in `test.packages`");
    bot.bash(&cover("[base]")).ok();
    bot.run("check").exits(2).says("with a category");
}
