//! Tests with large repositories and with GitHub's limits.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::support::{Project, Ran, Reply, SOURCE_SPEC, run, sha256};

const SPEC: &str = "specs/app-misc/demo/package.yaml";
const DEMO: &str = "app-misc/demo";
const RELEASES: &str = "/repos/example/demo/releases";
const ASSETS: &str = "{repo: example/demo, assets: {amd64: x64.tgz, arm64: arm.tgz}}";

fn with_upstream(upstream: &str) -> Project {
    let project = Project::empty();
    project.write(SPEC, SOURCE_SPEC.replace("github: example/demo", upstream));
    project
}

/// Makes `example/demo` a real repository with the tags v1.1 to v1.TAGS. The last tag is annotated.
/// Returns the commit that the tags point to.
fn serve_repository(project: &Project, options: &str, tags: u32, pull_requests: u32) -> String {
    let script = format!(
        r#"git init -q --bare {options} ../site/example/demo.git; cd ../site/example/demo.git
        git config user.name T; git config user.email t@example.org
        commit=$(git commit-tree -m x $(git mktree </dev/null))
        {{ seq -f "$commit refs/tags/v1.%.0f" {}; seq -f "$commit refs/pull/%.0f/head" {pull_requests}; }} > packed-refs
        git tag -am annotated v1.{tags} $commit; echo $commit"#,
        tags - 1
    );
    project.server.put_repositories(&project.outside("site"));
    project.bash(&script).ok().stdout.trim().to_owned()
}

fn api_requests(project: &Project) -> usize {
    project.server.take_requests("GET /repos/").len()
}

fn with_token(project: &Project, command: &str) -> Ran {
    run(project.command(&[command]).env("GITHUB_TOKEN", "hunter2\n"))
}

fn with_news() -> Project {
    let project = Project::with_demo(SOURCE_SPEC);
    project.serve_tags(&["v1.0", "v2.0"]);
    project
}

/// Serves a release's assets, and returns the API's JSON for the release.
fn release(project: &Project, tag: &str, content: &str) -> Value {
    let assets = ["x64.tgz", "arm.tgz"].map(|name| {
        let path = format!("/example/demo/releases/download/{tag}/{name}");
        project.server.put(&path, content);
        json!({ "name": name, "size": content.len(), "digest": format!("sha256:{}", sha256(content)) })
    });
    json!({ "tag_name": tag, "assets": assets })
}

/// Serves releases as GitHub does: 100 on a page, at most 1,000 in the list, and each release under its tag.
fn serve_pages(project: &Project, releases: &[Value]) {
    let server = &project.server;
    for (index, page) in releases.chunks(100).take(10).enumerate() {
        let path = format!("{RELEASES}?per_page=100&page={}", index + 1);
        server.put(&path, json!(page).to_string());
    }
    for release in releases {
        let path = format!("{RELEASES}/tags/{}", release["tag_name"].as_str().unwrap());
        server.put(&path, release.to_string());
    }
    let next = Reply::With("Link: <https://elsewhere.invalid/>; rel=\"next\"\r\n".to_owned());
    server.script(RELEASES, &vec![next; (releases.len() - 1) / 100]);
}

#[test]
fn twelve_thousand_tags_take_a_few_requests_however_many_pull_requests_there_are() {
    let project = Project::empty();
    // The list of all these refs is larger than the limit of 16 MiB for a feed.
    serve_repository(&project, "", 12_000, 260_000);
    let server = &project.server;
    server.put("/repos/example/demo", "{}");
    server.put(RELEASES, "[]");
    server.put_archive("/example/demo/archive/refs/tags/v1.12000.tar.gz", "x");
    project
        .run("new app-misc/demo --github example/demo --license MIT")
        .ok();
    assert_eq!(api_requests(&project), 1);

    project.run("bump").ok();
    assert_eq!(project.locked(DEMO), "1.12000");
    assert_eq!(api_requests(&project), 1);
    project.run("bump").ok().says("up to date");
    let requests = server.take_requests("");
    assert!(
        requests.len() == 2 && requests.iter().all(|it| it.contains("demo.git/")),
        "{requests:?}"
    );
}

#[test]
fn a_tags_commit_is_read_from_each_version_of_gits_protocol() {
    for format in ["sha1", "sha256"] {
        for refusals in [0, 1] {
            let project = with_upstream("git: https://github.com/example/demo.git");
            let commit = serve_repository(&project, &format!("--object-format={format}"), 3, 3);
            let replies = vec![Reply::Status(405, ""); refusals];
            project
                .server
                .script("/example/demo.git/git-upload-pack", &replies);
            project.run("bump").ok();
            assert_eq!(
                project.server.take_requests("info/refs").len(),
                1 + refusals
            );
            let ebuild = project.read("overlay/app-misc/demo/demo-1.3.ebuild");
            assert!(
                ebuild.contains(&format!("EGIT_COMMIT=\"{commit}\"")),
                "{ebuild}"
            );
        }
    }
}

#[test]
fn a_list_of_tags_that_is_cut_short_or_private_is_an_error() {
    const REFS: &str = "/example/demo.git/info/refs";
    let project = Project::with_demo(SOURCE_SPEC);
    project.serve_tags(&["v1.0", "v2.10"]);
    project
        .server
        .script(REFS, &[Reply::NoLength(154), Reply::Status(401, "")]);
    project.run("bump").exits(3).says("cut short");
    project
        .run("bump")
        .exits(3)
        .says("/repos/example/demo/tags");
}

#[test]
fn a_repository_that_git_cannot_reach_is_read_through_the_api() {
    let project = with_upstream("github: example/demo");
    project.serve_tags(&["v1.0", "v2.0"]);
    project.server.remove("/example/demo.git/info/refs");
    project.server.remove("/repos/example/demo/releases");
    project.server.put(
        "/repos/example/demo/tags",
        r#"[{"name": "v2.0"}, {"name": "v1.0"}]"#,
    );
    project.run("bump").ok().says("add 2.0");
}

#[test]
fn a_marked_pre_release_is_passed_over_until_the_mark_goes() {
    for upstream in ["example/demo", ASSETS] {
        let project = with_upstream(&format!("github: {upstream}"));
        project.serve_tags(&["v1.0", "v2.0", "v3.0"]);
        let mut releases = ["v3.0", "v2.0", "v1.0"].map(|tag| release(&project, tag, tag));
        let mut mark = |marks: [bool; 2]| {
            releases[0]["prerelease"] = json!(marks[0]);
            releases[1]["prerelease"] = json!(marks[1]);
            project.server.put_releases("example/demo", json!(releases));
        };
        mark([true, true]);
        project.run("bump").ok().says("add 1.0\n");
        assert_eq!(api_requests(&project), 1);
        project
            .run("outdated")
            .ok()
            .says("up to date")
            .says("passed over v3.0, v2.0: GitHub marks it as a pre-release");

        mark([true, false]);
        project.run("bump").ok().says("add 2.0");
        project.append(SPEC, "releases: {prereleases: true}\n");
        project.run("bump").ok().says("add 3.0");
    }
}

#[test]
fn releases_beyond_the_first_page_are_found_in_a_few_requests() {
    for (marked, range, taken, requests) in [
        (0, "<2", "1.1500", 1),
        (0, "<1.8", "1.7", 2),
        (250, "<2", "1.1250", 6),
    ] {
        let project = with_upstream(&format!("github: {ASSETS}"));
        project.append(SPEC, &format!("releases: {{within: '{range}'}}\n"));
        let releases = (1..=1500).rev().map(|number| {
            let mut release = release(&project, &format!("v1.{number}"), "x");
            release["prerelease"] = json!(number > 1500 - marked);
            release
        });
        let releases = Vec::from_iter(releases);
        project.server.put_releases("example/demo", json!(releases));
        serve_pages(&project, &releases);
        project.run("bump").ok();
        assert_eq!(project.locked(DEMO), taken);
        assert_eq!(api_requests(&project), requests);
    }
}

#[test]
fn a_repository_that_marks_every_release_does_not_use_up_the_limit() {
    let project = with_upstream("github: example/demo");
    let releases = (1..=1100)
        .rev()
        .map(|it| json!({ "tag_name": format!("v1.{it}"), "prerelease": true }));
    let releases = Vec::from_iter(releases);
    project.server.put_releases("example/demo", json!(releases));
    serve_pages(&project, &releases);
    project.run("bump").exits(2).says("prereleases: true");
    assert!(api_requests(&project) < 30);
}

#[test]
fn a_page_of_releases_that_github_cannot_give_is_not_needed() {
    let project = with_news();
    project.server.script(RELEASES, &[Reply::Status(504, "")]);
    let marked = json!({ "tag_name": "v2.0", "prerelease": true });
    project
        .server
        .put(&format!("{RELEASES}/tags/v2.0"), marked.to_string());
    project.run("bump --retries 0").ok().says("GitHub marks it");
}

#[test]
fn quiet_assets_cost_no_api_request_and_a_change_is_still_noticed() {
    let project = with_upstream(&format!("github: {ASSETS}"));
    let publish = |releases: &[Value]| project.server.put_releases("example/demo", json!(releases));
    publish(&[release(&project, "v1", "first")]);
    project.run("bump").ok();
    let before = project.contents();
    api_requests(&project);
    project.run("bump").ok().says("up to date");
    assert_eq!(api_requests(&project), 0);
    assert!(project.contents() == before);

    publish(&[release(&project, "v1", "longer")]);
    project
        .run("bump")
        .exits(1)
        .says("has changed since it was locked");
    publish(&[release(&project, "v1", "other")]);
    with_token(&project, "bump").exits(1).says(&sha256("other"));

    project.server.put(RELEASES, "[]");
    project
        .server
        .remove("/example/demo/releases/download/v1/x64.tgz");
    for command in ["outdated", "bump"] {
        let said = project.run(command).ok().stdout;
        assert_eq!(said.matches("no longer offers").count(), 1, "{said}");
    }
}

#[test]
fn a_used_up_limit_is_met_once_and_stops_only_the_feeds_with_news() {
    let project = Project::with_demo(SOURCE_SPEC);
    let lock = project.read("specs/app-misc/demo/lock.json");
    project.serve_tags(&["v1.0"]);
    let reset = SystemTime::now() + Duration::from_secs(3000);
    let epoch = reset.duration_since(UNIX_EPOCH).unwrap().as_secs();
    let headers = &*format!("X-RateLimit-Remaining: 0\r\nX-RateLimit-Reset: {epoch}\r\n").leak();
    for number in 0..200 {
        let name = format!("demo{number}");
        let folder = format!("specs/app-misc/{name}");
        project.write(
            &format!("{folder}/package.yaml"),
            SOURCE_SPEC.replace("/demo", &format!("/{name}")),
        );
        project.write(&format!("{folder}/lock.json"), lock.replace("demo", &name));
        let tags: &[&str] = if number < 3 {
            &["v1.0", "v2.0"]
        } else {
            &["v1.0"]
        };
        project.server.put_tags(&format!("example/{name}"), tags);
        let releases = format!("/repos/example/{name}/releases");
        project
            .server
            .script(&releases, &[Reply::Status(403, headers)]);
    }
    let ran = project
        .run("bump --json")
        .exits(3)
        .says("set GITHUB_TOKEN")
        .says("ends in ");
    assert_eq!(ran.json()["failures"].as_array().unwrap().len(), 3);
    assert_eq!(ran.json()["packages"].as_array().unwrap().len(), 198);
    assert_eq!(api_requests(&project), 1);
    let end = project
        .bash(&format!("date -u -d @{} +%FT%TZ", epoch + 1))
        .stdout;
    ran.says(end.trim());
}

#[test]
fn a_short_limit_is_waited_for() {
    for (status, headers) in [
        (403, "Retry-After: 1\r\nX-RateLimit-Remaining: 42\r\n"),
        (429, "Retry-After: 1\r\n"),
        (403, "X-RateLimit-Remaining: 0\r\nX-RateLimit-Reset: 1\r\n"),
    ] {
        let project = with_news();
        project
            .server
            .script(RELEASES, &[Reply::Status(status, headers)]);
        project
            .run("bump")
            .ok()
            .says("waiting for api.github.com")
            .says("add 2.0");
        assert_eq!(api_requests(&project), 2);
    }
}

#[test]
fn all_waits_together_stay_within_the_bound() {
    let project = with_news();
    let replies = [const { Reply::Status(403, "Retry-After: 2\r\n") }; 2];
    project.server.script(RELEASES, &replies);
    let ran = project
        .run("bump --max-wait 3s")
        .exits(3)
        .says("rate limit is reached");
    assert_eq!(ran.stderr.matches("waiting for").count(), 1);

    let secondary = r#"{"message": "You have exceeded a secondary rate limit."}"#;
    project
        .server
        .script(RELEASES, &[Reply::Text(403, secondary)]);
    project
        .run("bump --max-wait 3s")
        .exits(3)
        .says("rate limit is reached")
        .never_says("waiting for");
}

#[test]
fn a_refused_token_is_named_by_its_variable() {
    let project = with_news();
    for status in [401, 403] {
        project
            .server
            .script(RELEASES, &[Reply::Status(status, "")]);
        with_token(&project, "bump")
            .exits(3)
            .says("the token in GITHUB_TOKEN")
            .never_says("hunter2");
    }
    assert_eq!(project.locked(DEMO), "1.0");
}
