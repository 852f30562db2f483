//! Tests that every failure during a bump damages nothing, and leads to a clear error or a clean resume.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::{
    Project, Reply, SOURCE_SPEC, System, packed, redistrib_for_both, sha256, wait_until,
};

const ARCHIVE: &str = "/example/demo/archive/refs/tags/v2.0.tar.gz";
const TAGS: &str = "/example/demo.git/info/refs";
const BUMP: &str = "bump --timeout 2s --retries 2";

fn seeded_body(seed: u64) -> Vec<u8> {
    let mut content = vec![0; 3_000_000];
    fastrand::Rng::with_seed(seed).fill(&mut content);
    packed(ARCHIVE, "demo-2.0", content)
}

fn body() -> Vec<u8> {
    seeded_body(1)
}

fn with_new_release() -> Project {
    let project = Project::with_demo(SOURCE_SPEC);
    project.server.put_tags("example/demo", &["v2.0"]);
    project.server.put(ARCHIVE, body());
    project
}

#[track_caller]
fn has_locked(project: &Project, bytes: &[u8]) {
    assert!(
        project
            .read("overlay/app-misc/demo/Manifest")
            .contains(&format!("{} SHA256 {}", bytes.len(), sha256(bytes)))
    );
}

#[test]
fn passing_faults_are_retried_and_downloads_resume() {
    for (replies, resumed_at) in [
        (vec![Reply::CutAfter(1_000_000)], Some(1_000_000)),
        (vec![Reply::StallAfter(700_000)], Some(700_000)),
        (
            vec![Reply::CutAfter(1_000_000), Reply::IgnoreRange],
            Some(1_000_000),
        ),
        (
            vec![
                Reply::Status(429, "Retry-After: 0\r\n"),
                Reply::Status(500, ""),
            ],
            None,
        ),
    ] {
        let project = with_new_release();
        project.server.script(ARCHIVE, &replies);
        project.run(BUMP).ok();
        has_locked(&project, &body());
        let ranges = project.server.take_requests("range: bytes=");
        assert_eq!(ranges.len(), usize::from(resumed_at.is_some()));
        assert!(
            resumed_at.is_none_or(|at| ranges[0].contains(&format!("bytes={at}-"))),
            "{ranges:?}"
        );
    }
}

#[test]
fn lasting_faults_are_named_and_running_again_finishes_the_job() {
    for (path, reply, cause) in [
        (ARCHIVE, Reply::CutAfter(500), "v2.0.tar.gz"),
        (ARCHIVE, Reply::StallAfter(0), "timed out"),
        (ARCHIVE, Reply::Status(404, ""), "404"),
        (ARCHIVE, Reply::Status(429, "Retry-After: 3600\r\n"), "429"),
        (ARCHIVE, Reply::Html, "a web page"),
        (TAGS, Reply::Status(500, ""), "500"),
        // If the reply is not from git, nvoverlay asks GitHub's API instead. This server has no such API.
        (TAGS, Reply::Html, "/repos/example/demo/tags"),
        ("/repos/example/demo/releases", Reply::Html, "not the JSON"),
    ] {
        let project = with_new_release();
        let before = project.contents();
        project.server.script(path, &[reply]);
        project
            .run("bump --timeout 2s --retries 0")
            .exits(3)
            .says(cause);
        assert!(project.contents() == before);
        project.run(BUMP).ok();
        has_locked(&project, &body());
    }
}

#[test]
fn a_web_page_in_place_of_a_redistrib_file_or_its_index_is_an_error() {
    let project = Project::frozen();
    redistrib_for_both(
        &project.server,
        "cudss",
        "2.0.0",
        &["libcudss 2.0.0.1 cuda13"],
    );
    for (path, cause) in [
        ("", "lists no release"),
        ("redistrib_2.0.0.json", "a web page came in place of JSON"),
    ] {
        project
            .server
            .script(&format!("/compute/cudss/redist/{path}"), &[Reply::Html]);
        project.run("bump cudss").exits(3).says(cause);
    }
}

#[test]
fn a_file_that_changes_between_two_tries_is_not_spliced() {
    let project = with_new_release();
    project
        .server
        .script(ARCHIVE, &[Reply::CutAfter(1_000_000)]);
    project.run("bump --retries 0").exits(3);
    let changed = seeded_body(2);
    project.server.put(ARCHIVE, changed.clone());
    project.run(BUMP).ok();
    has_locked(&project, &changed);
}

#[test]
fn a_second_bump_is_turned_away_and_a_killed_download_resumes() {
    let project = with_new_release();
    project
        .server
        .script(ARCHIVE, &[Reply::StallAfter(2_000_000)]);
    let mut first = project
        .command(&["bump"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let partial = project.outside("distfiles/.demo-2.0.tar.gz.partial");
    wait_until("the download began", || {
        partial.metadata().is_ok_and(|file| file.len() > 1_000_000)
    });
    project.run("bump").exits(3).says("another nvoverlay");

    first.kill().unwrap();
    first.wait().unwrap();
    project.run(BUMP).ok();
    has_locked(&project, &body());
    assert_eq!(project.server.take_requests("range: bytes=").len(), 1);
}

#[test]
fn sigkill_at_any_point_leaves_a_job_that_the_next_run_finishes() {
    let project = with_new_release();
    project.server.put_archive(ARCHIVE, "small");
    project.append("specs/app-misc/demo/package.yaml", "releases: {keep: 1}\n");
    let project = project.committed();
    project.bash("cp -a . ../start").ok();
    let started = Instant::now();
    project.run("bump --commit").ok();
    let (duration, state) = (
        started.elapsed(),
        "git fsck --no-dangling; git status --porcelain; git log --format=%s; git rev-parse HEAD:overlay",
    );
    let expected = project.bash(state).ok().stdout;

    // The delay only spreads the kills over a run. The result must be the same wherever a kill lands.
    for step in 1..=40 {
        project
            .bash("find . -mindepth 1 -delete; cp -a ../start/. .")
            .ok();
        let mut child = project
            .command(&["bump", "--commit"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::min(duration, Duration::from_secs(1)) * step / 40);
        child.kill().unwrap();
        child.wait().unwrap();
        project.run("bump --commit").ok();
        assert_eq!(
            project.bash(state).ok().stdout,
            expected,
            "killed at step {step}"
        );
    }
}

#[test]
fn a_git_lock_is_cleared_only_if_a_killed_run_left_it() {
    let project = with_new_release().committed();
    project.write(".git/index.lock", "");
    project.run("bump --commit").exits(3).says("locked");
    project
        .bash("touch .nvoverlay/committing .git/index.lock")
        .ok();
    project
        .run("bump --commit")
        .ok()
        .says("app-misc/demo: add 2.0");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_full_disk_is_named_and_running_again_finishes_the_job() {
    let project = with_new_release().committed();
    let nvoverlay = format!("nvoverlay {} bump --commit", project.mirrors().join(" "));
    let script = format!(
        r#"mkdir small; mount -t tmpfs -o size=8m tmpfs small; cp -a /project small/; cd small/project
        export DISTDIR=/tmp/small/distfiles
        for free in 1000 0 4 8 12 16 24 32 40; do
            head -c 9m /dev/zero > ../filler 2>/dev/null || truncate -s -${{free}}K ../filler
            {nvoverlay} 2> /tmp/error && break || [ $? = 3 ]
            grep -iE 'no space|git: ' /tmp/error
            DISTDIR=/tmp/roomy
            git log --format=%s | grep -qx 'app-misc/demo: add 2.0' && exit 8
        done
        rm ../filler; {nvoverlay}; nvoverlay check; git fsck --no-dangling; test -z "$(git status --porcelain)""#
    );
    System::new(&project)
        .sh(&script)
        .ok()
        .says("demo-2.0.tar.gz.partial: No space")
        .says("lock.json: No space")
        .says("demo: add 2.0");
}
