//! Tests of specs as people write and save them, and of the error messages for a wrong spec.

use crate::support::{Project, SOURCE_SPEC};

const SPEC: &str = "specs/app-misc/demo/package.yaml";
const EBUILD: &str = "overlay/app-misc/demo/demo-1.0.ebuild";

const CLEAN: &str = r#"description: Démo für alle
homepage: [https://example.org/demo]
license: MIT
use:
  extra: {description: More, default: true}
required-use: |
  || ( extra test )
rdepend: |
  !app-misc/old
  >=dev-libs/foo-1.2:=
upstream:
  github: {repo: example/demo}
build:
  cmake: {}
test:
  catch2:
    one: {timeout: 5m, skip: [{tests: [A], sm: ["86"], reason: slow}]}
    two: {timeout: 5m, use: extra, skip: [{tests: [A], sm: ["86"], reason: slow}]}
"#;

#[test]
fn every_way_to_save_a_spec_gives_the_same_overlay() {
    let project = Project::with_demo(CLEAN);
    project.run("generate").ok();
    assert!(project.read(EBUILD).contains("Démo für alle"));
    let merged = CLEAN.replace("one: {", "one: &base {").replace(
        CLEAN.lines().last().unwrap(),
        "    two: {<<: *base, use: extra}",
    );
    let variants = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        format!(
            "---\n# A comment\n\n{}\n\n...\n",
            CLEAN.replace("\nupstream", "   \n\nupstream")
        ),
        CLEAN.trim_end().to_owned(),
        merged,
        CLEAN
            .replace("[https://example.org/demo]", "https://example.org/demo")
            .replace("[A]", "A")
            .replace("[{", "{")
            .replace("}]", "}"),
        CLEAN.replace("[\"86\"]", "sm_86"),
        CLEAN.replace("[\"86\"]", "86"),
        CLEAN.replace("[\"86\"]", "[8.6]"),
        CLEAN
            .replace("required-use", "REQUIRED_USE")
            .replace("rdepend", "RDEPEND")
            .replace("cmake", "CMake")
            .replace("true", "Yes"),
        CLEAN
            .replace("{repo: example/demo}", "example/demo")
            .replace("cmake: {}", "cmake:")
            .replace("5m", "300s"),
    ];
    for variant in variants {
        project.write(SPEC, &variant);
        assert_eq!(
            project.run("check").stdout,
            "overlay/ is current\n",
            "{variant}"
        );
    }
    project.bash("mv specs/app-misc/demo/package.{yaml,yml}; mv specs/overlay.{yaml,yml}; sed -i 's/$/\r/' specs/*/*/lock.json").ok();
    project.run("check").ok();
}

#[test]
fn a_mistake_comes_with_its_place_and_its_cause() {
    let project = Project::with_demo(SOURCE_SPEC);
    // Each addition begins at line 8 of the spec.
    for (addition, place, cause) in [
        ("use:\n\textra: More", ":9:", "a tab in the indentation"),
        ("license: BSD", ":8:1", "duplicate key `license`"),
        (
            "rdepend: !app-misc/old",
            ":8:10",
            "quote it: \"!app-misc/old\"",
        ),
        (
            "rdepend: >=dev-libs/foo-1",
            ":8:10",
            "quote it: \">=dev-libs/foo-1\"",
        ),
        ("rdepnd: a/b", ":8:1", "did you mean `rdepend`?"),
        ("rdepend: |\n  a/b\n  a/c-1.0", ":10:3", "needs an operator"),
        (
            "rdepend: |\n  a/b\n  extra? ( a/c )",
            ":10:3",
            "`extra` is not declared",
        ),
        (
            "use: {samples: S}\nrequired-use: sample",
            ":9:15",
            "did you mean `samples`?",
        ),
        (
            "phases: {src_instal: x}",
            ":8:10",
            "did you mean `src_install`?",
        ),
        ("phases: {mine: {after: x}}", ":8:16", "nothing to add to"),
        (
            "    options: {'gpu?': {A: 1}}",
            ":8:16",
            "`gpu` is not declared",
        ),
        ("rdepend: $(f 'a/b)", ":8:10", "is not closed"),
        ("revision: two", ":8:11", "expected a whole number"),
        ("patches: [../../x.patch]", ":8:11", "no .."),
        (
            "patches: missing.patch",
            ":8:10",
            "there is no patch missing.patch",
        ),
        ("overrides:\n  '>=9': {slot: [0]}", ":9:17", "expected text"),
        (
            "overrides:\n  newest: {slot: 1}",
            ":9:3",
            "not a version range",
        ),
        ("extends: app-misc/nothing", ":8:10", "cannot extend"),
        (
            "test: {catch2: {t: {skip: {tests: A}}}}",
            ":8:27",
            "reason is missing",
        ),
        (
            "test: {catch2: {t: {skip: {tests: A*, reason: r}}}}",
            ":8:35",
            "wildcard",
        ),
        (
            "test: {catch2: {t: {timeout: 60}}}",
            ":8:30",
            "give it a unit",
        ),
        (
            "keywords: ~amd64 ~arm64",
            ":8:11",
            "for several values, write [~amd64, ~arm64]",
        ),
        (
            "    options: {TESTS: $(usex test)}",
            ":8:29",
            "`test` is not declared",
        ),
        (
            "cuda: {majors: 14}",
            ":8:16",
            "none of these CUDA major versions has a toolkit",
        ),
        (
            "test:\n  sandbox: {write: [/dev/a:/dev/b]}",
            ":9:21",
            "splits paths at colons",
        ),
        (
            "cuda: {env: {LD_LIBRARY_PATH: lib/stubs}}",
            ":8:31",
            "CUDA error 34",
        ),
        (
            "overrides: {1: {build: {cmake: null, prebuilt: {runpath: $ORIGIN/stubs}}}}",
            ":8:58",
            "CUDA error 34",
        ),
    ] {
        project.write(SPEC, format!("{SOURCE_SPEC}{addition}\n"));
        project
            .run("check")
            .exits(2)
            .says(&format!("{SPEC}{place}"))
            .says(cause);
    }
}

#[test]
fn one_run_reports_every_bad_spec_and_changes_nothing() {
    let project = Project::with_demo("description: Only this\n");
    project.write(
        "specs/app-misc/other/package.yaml",
        SOURCE_SPEC.replace("cmake", "cmak"),
    );
    project.write(
        "specs/app-misc/latin/package.yaml",
        b"description: d\xe9mo\n",
    );
    let before = project.contents();
    let failed = project
        .run("generate --json")
        .exits(2)
        .says("4 problems")
        .says("did you mean `cmake`?")
        .says("save it as UTF-8");
    assert_eq!(failed.json()["error"]["problems"][3]["line"], 7);
    assert!(project.contents() == before);
}

#[test]
fn unquoted_12_10_stays_12_10() {
    let project = Project::with_demo(&format!(
        "{SOURCE_SPEC}slot: 12.10\noverrides:\n  12.10: {{mask: ten}}\n  12.1: {{mask: one}}\n"
    ));
    project.server.put_archive(
        "/example/demo/archive/refs/tags/v12.10.tar.gz",
        "twelve ten",
    );
    project.run("bump demo --to 12.10").ok();
    assert!(project.read(EBUILD).contains("SLOT=\"12.10\""));
    assert_eq!(
        project.read("overlay/profiles/package.mask"),
        "# ten\n~app-misc/demo-12.10\n"
    );
}

#[test]
fn text_stays_text_in_bash_and_xml() {
    let text = r#"`touch ran` $(touch ran) ${PV} "q" \n \ <b>&'"#;
    let spec = SOURCE_SPEC.replace("A demonstration", &format!("|\n  {text}"))
        + &format!(
            "use:\n  x: |\n    {text}\ntest:\n  catch2:\n    t:\n      skip:\n        tests: |\n          {text}\n        reason: |\n          {text}\n"
        );
    let project = Project::with_demo(&spec);
    project.run("generate").ok();
    let doubles = "inherit() { :; }; cd() { :; }; gpu-test_catch2() { :; }; gpu-test_finish() { :; }; gpu-test_skip() { printf '%s\\n' \"$@\"; }";
    let printed = project
        .bash(&format!(
            "{doubles}; source {EBUILD}; printf '%s\\n' \"$DESCRIPTION\"; src_test; test ! -e ran"
        ))
        .ok();
    assert_eq!(printed.stdout, format!("{text}\n").repeat(3));
    assert!(
        project
            .read("overlay/app-misc/demo/metadata.xml")
            .contains("&lt;b&gt;&amp;'</flag>")
    );
}

#[test]
fn patches_raw_phases_and_maintainers_reach_the_ebuild() {
    let phases = "patches: ${PN}-fix.patch\nphases:\n  pkg_postinst: elog installed\n  src_compile:\n    sandbox: {gpu: predict, read: /etc/x}\n    \
                  before: |\n      if true; then\n        einfo first\n      fi\n";
    let project = Project::with_demo(&format!("{SOURCE_SPEC}{phases}"));
    project.write("specs/app-misc/demo/files/demo-fix.patch", "--- a\r\n");
    project.edit(
        "metadata.xml",
        "<!-- maintainer-needed -->",
        "<maintainer type='project'><email>a&amp;b@example.org</email></maintainer>",
    );
    project.run("generate").ok();
    assert_eq!(
        project.read(EBUILD),
        include_str!("../fixtures/demo-1.0.ebuild")
    );
    assert_eq!(
        project.read("overlay/app-misc/demo/files/demo-fix.patch"),
        "--- a\r\n"
    );
    assert!(
        project
            .read("overlay/app-misc/demo/metadata.xml")
            .contains("\"project\">\n\t\t<email>a&amp;b@example.org</email>")
    );
}

#[test]
fn a_projects_own_template_is_used_and_its_mistakes_are_placed() {
    let project = Project::with_demo(SOURCE_SPEC);
    project.write(
        "templates/header.ebuild",
        "\u{feff}# Ours, for {{ package }}\r\n",
    );
    project.run("generate").ok();
    assert!(
        project
            .read(EBUILD)
            .starts_with("# Ours, for app-misc/demo\n")
    );
    for (text, cause) in [
        ("#\n# {{ pakage }}\n", "undefined"),
        ("#\n{% if %}\n", "syntax error"),
        ("#\n${#array[@]}\n", "the start of a comment"),
    ] {
        project.write("templates/header.ebuild", text);
        project
            .run("generate")
            .exits(2)
            .says("templates/header.ebuild:2:")
            .says(cause);
    }
}

#[test]
fn oversized_specs_are_refused_under_a_cap_on_memory_and_time() {
    let project = Project::with_demo(SOURCE_SPEC);
    let laughs: String = (1..12)
        .map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)))
        .collect();
    let wide = format!("a: &a {}\nb: [{}]\n", "x".repeat(500_000), "*a,".repeat(90));
    for (text, refusal) in [
        (
            format!("a0: &a0 x\n{laughs}"),
            "too large or too deeply nested",
        ),
        (wide, "too large or too deeply nested"),
        (format!("a: {}", "[".repeat(100_000)), "too deeply nested"),
        (
            format!("{SOURCE_SPEC}rdepend: {}", "x? ( ".repeat(50_000)),
            "may nest at most 32 deep",
        ),
        ("#".repeat(2 << 20), "limit of 1 MiB"),
    ] {
        project.write(SPEC, text);
        project
            .bash("ulimit -d 262144 -t 20; RAYON_NUM_THREADS=2 nvoverlay check")
            .exits(2)
            .says(refusal);
    }
}

#[test]
fn no_link_or_ledger_line_leads_outside_the_project() {
    let project = Project::with_demo(SOURCE_SPEC);
    project
        .bash("mkdir -p ../outside specs/app-misc/demo/files; echo secret > ../outside/file")
        .ok();
    let links = [
        "specs/app-misc/demo/files/x",
        "specs/app-misc/linked",
        "specs/files",
        "templates",
        "overlay/app-misc/demo/files",
        ".nvoverlay/lock",
    ];
    for link in links {
        project
            .bash(&format!("rm -f {link}; ln -s $PWD/../outside {link}"))
            .ok();
        project.run("generate --force").exits(2).says("a link");
        project.bash(&format!("rm {link}")).ok();
    }
    project
        .bash("cd overlay; sha256sum ../../outside/file >> .nvoverlay.sha256")
        .ok();
    project.run("generate --force").ok();
    assert_eq!(project.bash("cat ../outside/*").stdout, "secret\n");
}
