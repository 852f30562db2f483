//! `report`: merging, comparing nights, and the formats.

use serde_json::{Value, json};

use crate::support::{Project, SOURCE_SPEC};

const NASTY: &str = "<script>document.title='owned'</script><img src=x> \"&amp; \u{1b}[31m|*a*";

/// A run in format 1, with one cell. Each test is `name=outcome`.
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
fn hosts_are_merged_and_held_against_the_night_before() {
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
                .map(|name| name.value.into_owned()),
        ),
        _ => Some(None),
    });
    assert_eq!(
        quick_xml::escape::unescape(&names.flatten().last().unwrap()).unwrap(),
        NASTY.replace('\u{1b}', "␛")
    );
}

#[test]
#[ignore = "needs the rig: use tests/run"]
fn the_page_works_in_a_browser() {
    let project = Project::empty();
    night(
        &project,
        "before",
        "1.0",
        "sm_90",
        &["plain=passed", &format!("{NASTY}=passed")],
    );
    night(
        &project,
        "a",
        "1.0",
        "sm_90",
        &["plain=passed", &format!("{NASTY}=failed")],
    );
    project.run("report a --baseline before").exits(1);
    // The page allows no script, so the questions are asked from a page around it.
    let questions = r#"<iframe src="a/index.html" width="420" onload="
        const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
        document.body.textContent = JSON.stringify({
            title: page.title,
            foreign: all('script, img, link, iframe').length,
            names: all('.name').map(name => encodeURIComponent(name.textContent)),
            history: all('.tests i').map(square => square.className).join(' '),
            colours: new Set(all('.tests .chip').map(chip => getComputedStyle(chip).color)).size,
            dead_links: all('a[href^=\'#\']').filter(link => !page.querySelector(link.hash)).length,
            log: all('dd a')[0].href.endsWith('/a/cells/one/build.log'),
            fits: page.documentElement.scrollWidth <= 420,
        })"></iframe>"#;
    project.write("ask.html", questions);
    let chromium = "chromium --headless --no-sandbox --disable-gpu --disable-background-networking --allow-file-access-from-files";
    let dom = project
        .bash(&format!(
            "{chromium} --user-data-dir=../browser --dump-dom file://$PWD/ask.html"
        ))
        .ok()
        .stdout;
    let answers: Value =
        serde_json::from_str(&dom[dom.find('{').unwrap()..=dom.rfind('}').unwrap()]).unwrap();
    let nasty = "%3Cscript%3Edocument.title%3D'owned'%3C%2Fscript%3E%3Cimg%20src%3Dx%3E%20%22%26amp%3B%20%E2%90%9B%5B31m%7C*a*";
    let expected = json!({
        "title": "nvoverlay: Failed: a package is at fault (1 failed)", "foreign": 0, "names": [nasty, "plain"],
        "history": "passed failed passed passed", "colours": 2, "dead_links": 0, "log": true, "fits": true,
    });
    assert_eq!(answers, expected);
}
