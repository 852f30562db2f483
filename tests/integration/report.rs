//! `nvoverlay report`: merging runs, comparing nights, and the formats.

use serde_json::{Value, json};

use crate::support::{Project, SOURCE_SPEC};

pub const NASTY: &str = "<script>document.title='owned'</script><img src=x> \"&amp; \u{1b}[31m|*a*";

/// Writes a run in format 1 that has one cell. Each of the `tests` is given as `name=outcome`.
fn night(project: &Project, folder: &str, version: &str, gpu: &str, tests: &[&str]) {
    let mut run: Value =
        serde_json::from_str(include_str!("../fixtures/results-format-1.json")).unwrap();
    let test = |test: &&str| {
        let (name, outcome) = test.rsplit_once('=').unwrap();
        json!({ "name": name, "outcome": outcome, "seconds": 0.5, "message": if outcome == "passed" { "" } else { name } })
    };
    run["started"] = json!(folder);
    let cell = &mut run["cells"][0];
    cell["suites"][0]["tests"] = tests.iter().map(test).collect();
    cell["verdict"] = json!(if tests.iter().any(|test| test.ends_with("=failed")) {
        "failed"
    } else {
        "passed"
    });
    (cell["cell"]["version"], cell["cell"]["gpu"]) = (json!(version), json!(gpu));
    project.write(&format!("{folder}/results.json"), run.to_string());
    project.write(&format!("{folder}/cells/one/build.log"), "the log");
}

#[test]
fn hosts_are_merged_and_compared_with_the_night_before() {
    let project = Project::empty();
    night(
        &project,
        "first",
        "1.0",
        "sm_90",
        &[
            "breaks=passed",
            "heals=failed",
            "stays=failed",
            "goes=passed",
            "rests=passed",
        ],
    );
    night(
        &project,
        "a",
        "1.1",
        "sm_90",
        &[
            "breaks=failed",
            "heals=passed",
            "stays=failed",
            "rests=skipped-itself",
            "wobbles=flaky",
        ],
    );
    night(&project, "b", "1.1", "sm_86", &["breaks=passed"]);
    let report = project
        .run("report a b --baseline first --out second --json")
        .exits(1)
        .json();
    let names = |kind: &str| {
        Vec::from_iter(
            report["changes"][kind]
                .as_array()
                .unwrap()
                .iter()
                .map(|change| change["test"].clone()),
        )
    };
    let kinds = [
        "new_failures",
        "fixed",
        "flaky",
        "vanished",
        "newly_skipped",
    ];
    assert_eq!(
        kinds.map(names),
        [["breaks"], ["heals"], ["wobbles"], ["goes"], ["rests"]]
    );
    assert!(
        report["changes"]["suggested_skips"][0]["yaml"]
            .as_str()
            .unwrap()
            .contains("sm: [90]")
    );
    assert_eq!(
        project.read(&format!(
            "second/{}",
            report["cells"][1]["logs"][0].as_str().unwrap()
        )),
        "the log"
    );

    night(&project, "third", "1.1", "sm_90", &["breaks=passed"]);
    let report = project
        .run("report third --baseline second --json")
        .ok()
        .json();
    assert_eq!(
        report["cells"][0]["suites"][0]["tests"][0]["history"],
        json!(["passed", "failed"])
    );
    assert_eq!(
        project.read(&format!(
            "third/{}",
            report["cells"][0]["logs"][0].as_str().unwrap()
        )),
        "the log"
    );
}

#[test]
fn a_suggested_skip_is_a_rule_that_the_spec_takes_for_each_framework() {
    for framework in ["catch2", "gtest", "ctest", "pytest", "command"] {
        let project = Project::with_demo(SOURCE_SPEC);
        for (gpu, test) in [("sm_90", "one=failed"), ("sm_86", "one=passed")] {
            night(&project, gpu, "1.0", gpu, &[test]);
            let suites = r#""suites":[{"#;
            project.edit(
                &format!("{gpu}/results.json"),
                suites,
                &format!(r#"{suites}"framework":"{framework}","#),
            );
        }
        let report = project.run("report sm_90 sm_86 --json").exits(1).json();
        let mut yaml = report["changes"]["suggested_skips"][0]["yaml"]
            .as_str()
            .unwrap()
            .to_owned();
        if framework == "command" {
            yaml += "      run: 'true'\n";
        }
        project.append("specs/app-misc/demo/package.yaml", &yaml);
        project.run("generate --in-place").ok();
        let ebuild = project.read("overlay/app-misc/demo/demo-1.0.ebuild");
        assert!(
            ebuild.contains("gpu-test_sm 90") && ebuild.contains(&format!("gpu-test_{framework} ")),
            "{ebuild}"
        );
    }
}

#[test]
fn every_headline_shows_flaky_tests_and_versions_that_were_not_tested() {
    let project = Project::empty();
    night(&project, "run", "1.0", "sm_90", &["one=flaky", "two=flaky"]);
    let mut run: Value = serde_json::from_str(&project.read("run/results.json")).unwrap();
    let mut excluded = run["cells"][0]["cell"].clone();
    excluded["version"] = json!("2.0");
    run["excluded"] = json!([run["cells"][0]["cell"], excluded]);
    project.write("run/results.json", run.to_string());

    let headline = "Passed (1 passed); 2 flaky tests; 1 version not tested";
    project
        .run("report run")
        .ok()
        .says(headline)
        .says("Not tested (1)\n    app-misc/demo-2.0");
    for file in ["run/summary.md", "run/index.html"] {
        assert!(project.read(file).contains(headline), "{file}");
    }
}

#[test]
fn results_that_cannot_be_trusted_are_refused() {
    let project = Project::empty();
    project.run("report nowhere").exits(2).says("nowhere");
    night(&project, "a", "1.0", "sm_90", &["x=passed"]);
    project.edit("a/results.json", "\"complete\":true", "\"complete\":false");
    project.run("report a").exits(3).says("Cut off");
    project.edit("a/results.json", "\"format\":1", "\"format\":2");
    project
        .run("report a")
        .exits(2)
        .says("needs a newer nvoverlay");
    project
        .bash("truncate -s 300M a/results.json; nvoverlay report a")
        .exits(2)
        .says("limit of 256 MiB");
}

#[test]
fn markup_and_escape_codes_stay_text_in_junit_markdown_and_the_terminal() {
    let project = Project::empty();
    night(&project, "before", "1.0", "sm_90", &[]);
    night(&project, "a", "1.0", "sm_90", &[&format!("{NASTY}=failed")]);
    project
        .bash("CLICOLOR_FORCE=1 nvoverlay report a --baseline before")
        .exits(1)
        .says("␛[31m|")
        .never_says("\u{1b}[31m|");
    assert!(
        project
            .read("a/summary.md")
            .contains(r#"\<img src=x\> "\&amp; ␛\[31m\|\*a\*"#)
    );

    let junit = project.read("a/junit.xml");
    let mut reader = quick_xml::Reader::from_str(&junit);
    let names = std::iter::from_fn(|| match reader.read_event().unwrap() {
        quick_xml::events::Event::Eof => None,
        quick_xml::events::Event::Start(element) => Some(
            element
                .try_get_attribute("name")
                .unwrap()
                .map(|name| String::from_utf8(name.value.into_owned()).unwrap()),
        ),
        _ => Some(None),
    });
    assert_eq!(
        quick_xml::escape::unescape(&names.flatten().last().unwrap()).unwrap(),
        NASTY.replace('\u{1b}', "␛")
    );
}
