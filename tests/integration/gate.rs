//! Tests of what the gate accepts and refuses in `publish --require`.

use serde_json::{Value, json};

use crate::support::{Bot, Engine, Project, SOURCE_SPEC, run};

const SPEC: &str = "specs/app-misc/demo/package.yaml";
const TESTS: &str = "test: {commands: {one: 'true'}}\n";
const PUBLISH: &str = "publish --require results";

fn add_package(project: &Project, name: &str, more: &str) {
    project.write(
        &format!("specs/app-misc/{name}/package.yaml"),
        format!("{SOURCE_SPEC}{more}"),
    );
    project.run(&format!("bump {name} --to 1.0")).ok();
}

fn commit(project: &Project) {
    project
        .bash("nvoverlay generate --in-place; git add -A; git commit -qm Change")
        .ok();
}

/// Makes a published project with the packages `demo` and `other`. Both are at 1.0 and have tests.
fn published() -> Project {
    let project = Project::with_demo(&format!("{SOURCE_SPEC}{TESTS}"));
    add_package(&project, "other", TESTS);
    let project = project.committed();
    project.run("publish").ok();
    project
}

fn with_new_version() -> Project {
    let project = published();
    project.server.put_archive(
        "/example/demo/archive/refs/tags/v2.0.tar.gz",
        "the second release",
    );
    project.run("bump demo --to 2.0 --commit").ok();
    project
}

/// Works like `with_new_version`, but the fake container engine can run the cells and the update test for 2.0.
fn bot_with_new_version() -> Bot {
    let bot = Bot::with(Engine::Double, &[("demo", ""), ("other", "")]);
    bot.release("demo", "2.0", "good");
    bot.run("bump demo --commit").ok();
    bot
}

fn test(bot: &Bot, package: &[&str]) {
    run(&mut bot.equipped(&[&["test"], package].concat())).ok();
}

/// Writes the results that `test` would give for these arguments if every cell passed.
/// The cells really run, and fail because there is no container image.
fn pass(project: &Project, arguments: &str) {
    project.run(&format!(
        "test --engine bubblewrap --image nowhere {arguments}"
    ));
    let mut run: Value = serde_json::from_str(&project.read("results/results.json")).unwrap();
    for cell in run["cells"].as_array_mut().unwrap() {
        cell["verdict"] = json!("passed");
        cell["failure"] = Value::Null;
    }
    project.write("results/results.json", run.to_string());
}

#[track_caller]
fn is_refused(project: &Project, line: &str) {
    let before = project.bash("git rev-parse sync").stdout;
    project.run(PUBLISH).exits(1).says(&format!("\n  {line}"));
    assert_eq!(project.bash("git rev-parse sync").stdout, before);
}

#[test]
fn a_new_version_needs_a_cell_of_its_own() {
    let project = bot_with_new_version();
    test(&project, &["=app-misc/demo-1.0"]);
    is_refused(&project, "app-misc/demo-2.0: it was not tested");
    // The Manifest line of the new version is not a build input of 1.0, so 1.0 needs no cell.
    test(&project, &["=app-misc/demo-2.0"]);
    project.run(PUBLISH).ok().says("1 new commit");
}

#[test]
fn a_version_that_no_gpu_can_run_needs_a_waiver_which_the_commit_records() {
    let project = published();
    project.append(
        SPEC,
        "cuda: {limits: {sm: '>=100'}}\nrdepend: virtual/zlib\n",
    );
    project
        .bash("nvoverlay generate --revbump; git add -A; git commit -qsm Change")
        .ok();
    pass(&project, "");
    is_refused(
        &project,
        "app-misc/demo-1.0-r1: none of its cells could run: app-misc/demo-1.0 needs sm_100",
    );

    project
        .run(&format!("{PUBLISH} --waive demo-3"))
        .exits(2)
        .says("matches no version");
    project.run(&format!("{PUBLISH} --waive other")).exits(1);
    let answer = project
        .run(&format!("{PUBLISH} --waive demo-1.0 --waive other --json"))
        .ok()
        .json();
    assert_eq!(answer["waived"], json!(["app-misc/demo-1.0-r1"]));
    let trailers = project
        .bash("git log -1 --format='%(trailers)' sync")
        .stdout;
    assert_eq!(
        trailers.trim(),
        "Signed-off-by: Tester <tester@example.org>\nWaived: app-misc/demo-1.0-r1"
    );
    project.run(PUBLISH).ok().says("is current");
}

#[test]
fn a_masked_version_needs_no_cell_until_it_is_unmasked() {
    let project = published();
    project.append(SPEC, "mask: not ready\n");
    commit(&project);
    pass(&project, "other");
    project.run(PUBLISH).ok();

    project.edit(SPEC, "mask: not ready\n", "");
    commit(&project);
    pass(&project, "other");
    is_refused(&project, "app-misc/demo-1.0: it was not tested");
}

#[test]
fn what_is_committed_by_hand_after_the_run_is_refused() {
    let project = bot_with_new_version();
    test(&project, &[]);
    project.write("overlay/app-misc/mine/mine-1.ebuild", "EAPI=8\n");
    commit(&project);
    is_refused(&project, "app-misc/mine-1: it has no spec");
    project
        .run(&format!("{PUBLISH} --waive app-misc/mine"))
        .ok();

    project.write("overlay/app-misc/other/files/late.patch", "");
    commit(&project);
    is_refused(
        &project,
        "app-misc/other-1.0: it was tested only in another state",
    );
}

#[test]
fn a_new_version_needs_its_comparison_and_its_update() {
    let project = bot_with_new_version();
    test(&project, &["=app-misc/demo-2.0"]);
    let mut run = project.results();
    run["controls"] = json!([]);
    project.write("results/results.json", run.to_string());
    is_refused(
        &project,
        "app-misc/demo-2.0: its installed files were not compared",
    );
    is_refused(
        &project,
        "app-misc/demo-2.0: the update test for this version was not run",
    );
}

#[test]
fn a_run_that_left_tests_out_is_no_proof() {
    let project = with_new_version();
    for arguments in [
        "--filter one",
        "--env GPU_TEST_FILTER=one",
        "--env GPU_TEST_SM=86",
    ] {
        pass(&project, arguments);
        is_refused(
            &project,
            "app-misc/demo-2.0: it was tested with --filter or --sm",
        );
    }
}

#[test]
fn with_no_change_there_is_nothing_to_test_and_that_is_fine() {
    let project = published();
    project
        .run("test --changed-since HEAD")
        .ok()
        .says("Nothing to test");
    project.run("report results").ok();
    project.run(PUBLISH).ok().says("is current");

    // A change that no available GPU can test is an error, however.
    project.append(
        SPEC,
        "cuda: {limits: {sm: '>=100'}}\nrdepend: virtual/zlib\n",
    );
    project.run("generate --in-place").ok();
    project
        .run("test --changed-since HEAD")
        .exits(1)
        .says("1 version not tested");
}

#[test]
fn results_stand_while_their_own_inputs_do() {
    let project = bot_with_new_version();
    test(&project, &["demo"]);
    project.append(
        "specs/app-misc/other/package.yaml",
        "bdepend: dev-build/make\n",
    );
    commit(&project);
    project
        .run(PUBLISH)
        .exits(1)
        .says("other-1.0")
        .never_says("demo");
    project.run(&format!("{PUBLISH} --waive other")).ok();
}

#[test]
fn an_edit_two_steps_down_and_behind_a_choice_changes_the_consumer() {
    let project = published();
    add_package(&project, "low", "");
    add_package(&project, "lib", "rdepend: app-misc/low\n");
    project.append(SPEC, "rdepend: '|| ( app-misc/lib app-misc/alt )'\n");
    commit(&project);
    project.run("publish").ok();

    project.write("specs/app-misc/low/files/fix.patch", "");
    commit(&project);
    pass(&project, "low lib other");
    is_refused(&project, "app-misc/demo-1.0: it was not tested");
}

#[test]
fn results_that_do_not_name_their_inputs_open_and_prove_nothing() {
    let project = Project::with_demo(&format!("{SOURCE_SPEC}{TESTS}")).committed();
    let stored = include_str!("../fixtures/results-format-1.json");
    project.write("results/results.json", stored);
    project
        .run(PUBLISH)
        .exits(1)
        .says("another state of the overlay");
}

#[test]
fn a_project_below_the_repositorys_root_is_compared_with_its_published_branch() {
    let project = published();
    let script = "git mv specs overlay metadata.xml $(mkdir below; echo below); git commit -qm Move
        nvoverlay -C below plan --changed-since sync";
    project.bash(script).ok().says("0 of 0 cells");
    pass(&project, "-C below other --results results");
    project
        .run("-C below publish --require results")
        .ok()
        .says("is current");
}
