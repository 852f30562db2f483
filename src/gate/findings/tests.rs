//! Tests of the rules for findings, with a table for each rule. A `!` before a finding means that it holds the release.

use itertools::join;
use serde_json::{Value, json};

use super::{Promise, compare, lost_tests};
use crate::gentoo::Version;
use crate::inventory::Inventory;
use crate::results::{CellResult, Effect, Finding, Outcome, Run, Suite, Test};
use crate::sample::{SOURCE, Sample};
use crate::spec::Framework;

fn shown(findings: &[Finding]) -> String {
    let line = |it: &Finding| {
        format!(
            "{}{}",
            if it.effect == Effect::Holds { "!" } else { "" },
            it.text
        )
    };
    join(findings.iter().map(line), "; ")
}

/// Compares two builds for CUDA 12.9. In the sample project, CUDA 12.9 supports sm_70 and sm_90, and the other CUDA
/// release also supports sm_75.
fn findings(old: &Value, new: &Value, limits: &str) -> Vec<Finding> {
    let sample = Sample::of(&format!("{SOURCE}cuda: {{limits: [{limits}]}}"), "2");
    let version: Version = "2".parse().unwrap();
    let promise = Promise {
        version: version.clone(),
        limits: Some(&sample.file("demo").spec(&version).unwrap().cuda.limits),
        compat: &sample.project.compat,
        cuda: Some(&"12.9".parse().unwrap()),
        is_for_jetson: false,
        replaced: None,
    };
    let read = |it: &Value| serde_json::from_value::<Option<Inventory>>(it.clone()).unwrap();
    compare(read(old).as_ref(), &read(new).unwrap(), &promise)
}

/// Describes a build's libraries. In `text`, each library is its soname, then its symbols and the sonames that it
/// needs.
fn libraries(slot: &str, text: &str) -> Value {
    let library = |text: &str| {
        let mut words = text.split_whitespace();
        let soname = words.next().unwrap();
        let (needed, symbols): (Vec<_>, Vec<_>) = words.partition(|it| it.starts_with("lib"));
        (
            format!("/usr/lib/{soname}"),
            json!({"soname": soname, "symbols": symbols, "needed": needed}),
        )
    };
    json!({"slot": slot, "binaries": Value::from_iter(text.split_terminator(',').map(library))})
}

#[test]
fn a_lost_soname_or_c_symbol_holds_a_release_unless_the_subslot_changes() {
    let old = libraries("0/1", "liba.so.1 f g@V1 _Z1hv _end, plugin.so.1 p");
    let same = ", and the subslot stays the same";
    for (slot, new, expected) in [
        ("0/1", "liba.so.1 f@V2 g@V1 _Z1hv more", String::new()),
        (
            "0/1",
            "liba.so.2 f",
            format!("!liba.so.1 becomes liba.so.2{same}"),
        ),
        (
            "0/2",
            "liba.so.2 f",
            "liba.so.1 becomes liba.so.2".to_owned(),
        ),
        ("0/1", "libb.so.1 f", format!("!liba.so.1 is gone{same}")),
        (
            "0/1",
            "liba.so.1 g@V1 _Z1hv ff",
            format!("!liba.so.1 no longer exports f{same}"),
        ),
        (
            "0/1",
            "liba.so.1 f g@V2 _Z1hv",
            format!("!liba.so.1 no longer exports g{same}"),
        ),
        (
            "0/2",
            "liba.so.1 _Z1hv",
            "liba.so.1 no longer exports f and g".to_owned(),
        ),
        (
            "0/1",
            "liba.so.1 f g@V1",
            "liba.so.1 no longer exports 1 C++ symbol".to_owned(),
        ),
        (
            "0/1",
            "liba.so.1 g@V1 _Z1hv libb.so.1, libb.so.1 f",
            String::new(),
        ),
        (
            "0/1",
            "liba.so.1 g@V1 _Z1hv, libb.so.1 f",
            format!("!liba.so.1 no longer exports f{same}"),
        ),
    ] {
        assert_eq!(
            shown(&findings(&old, &libraries(slot, new), "")),
            expected,
            "{new}"
        );
    }
}

#[test]
fn two_long_lists_of_lost_symbols_are_two_findings() {
    let old = libraries("0", "liba.so.1 a b c d x y");
    let [one, other] =
        ["x", "y"].map(|kept| findings(&old, &libraries("0", &format!("liba.so.1 {kept}")), ""));
    assert!(shown(&one).contains("a, b, c and 2 more"));
    assert_ne!(one, other);
}

/// Describes a build with two files. The first file always keeps all its GPU code, and the second file has `code`.
/// In `code`, `70` is machine code, `70+` is PTX, and `70a` is machine code for exactly one GPU architecture.
fn with_code(version: u8, code: &str, built_for: &[u8]) -> Value {
    let entry = |word: &str| match word.trim_start_matches(char::is_numeric) {
        "+" => json!({"from": word[..2]}),
        "a" => json!({"only": word[..2]}),
        _ => json!({"major": word}),
    };
    let binaries = json!({
        "/opt/libkept.so": {"gpu_code": [{"from": "50"}]},
        format!("/opt/demo-{version}/libk.so.1.{version}"): {"gpu_code": Value::from_iter(code.split_whitespace().map(entry))},
    });
    json!({"binaries": binaries, "built_for": Value::from_iter(built_for.iter().map(ToString::to_string))})
}

#[test]
fn lost_gpu_code_holds_a_release_while_the_spec_promises_that_gpu() {
    let lost = |gpus| format!("there is no longer code for {gpus} in libk");
    let held = |gpus| format!("!{}, and the spec still promises it", lost(gpus));
    for (old, new, limits, expected) in [
        ("70 90", "70+", "", String::new()),
        ("70 90", "75 90", "", held("sm_70")),
        ("70 90", "75 90", "{sm: '>=75'}", lost("sm_70")),
        ("70 90", "75 90", "{cuda: 13, sm: '>=75'}", held("sm_70")),
        ("70 90", "70a 90a", "", lost("sm_75")),
        ("70+", "70", "", held("sm_90")),
        ("90", "", "", held("sm_90")),
    ] {
        let found = findings(&with_code(1, old, &[]), &with_code(2, new, &[]), limits);
        assert_eq!(shown(&found), expected, "{old} to {new}");
    }
    let narrower = findings(
        &with_code(1, "70 90", &[70, 90]),
        &with_code(2, "90", &[90]),
        "",
    );
    assert_eq!(shown(&narrower), "");
}

#[test]
fn the_yaml_that_a_finding_gives_settles_it_and_keeps_the_other_limits() {
    let (old, new) = (with_code(1, "70 90", &[]), with_code(2, "75 90", &[]));
    let yaml = findings(&old, &new, "{sm: '>=50', min-driver: 535.54}")[0]
        .yaml
        .clone()
        .unwrap();
    let limits = r#"{sm: ">=50", min-driver: 535.54}, {cuda: 12, sm: ">=90"}"#;
    assert_eq!(
        yaml,
        format!("overrides:\n  \">=2\":\n    cuda:\n      limits: [{limits}]")
    );
    let sample = Sample::of(&format!("{SOURCE}{yaml}"), "2");
    assert_eq!(sample.ebuilds()[0].spec.cuda.limits.len(), 2);
    assert!(!shown(&findings(&old, &new, limits)).contains('!'));
}

#[test]
fn lost_gpu_code_holds_a_hand_written_version_and_asks_for_no_yaml() {
    let sample = Sample::of(SOURCE, "2");
    let promise = Promise {
        version: "2".parse().unwrap(),
        limits: None,
        compat: &sample.project.compat,
        cuda: None,
        is_for_jetson: false,
        replaced: None,
    };
    let [old, new] = [with_code(1, "70 90", &[]), with_code(2, "75 90", &[])]
        .map(|it| serde_json::from_value::<Inventory>(it).unwrap());
    let found = compare(Some(&old), &new, &promise);
    assert_eq!(shown(&found), "!there is no longer code for sm_70 in libk");
    assert_eq!(found[0].yaml, None);
}

#[test]
fn only_another_kind_of_licence_holds_a_release() {
    let gpl = include_str!("../../../LICENSE");
    let edited = gpl.replace("Preamble", "Foreword");
    let own = "You may look at this software on Sundays.";
    let with = |license: &str, texts: &[&str]| json!({"license": license, "licences": texts});
    for (old, new, holds, words) in [
        (
            with("A", &[gpl]),
            with("A", &[&gpl.replace("1991", "2031").replace('\n', "\r\n")]),
            false,
            "",
        ),
        (
            with("A", &[gpl]),
            with("A", &[&edited]),
            false,
            "text changes",
        ),
        (
            with("A", &[own]),
            with("A", &["Not on Sundays."]),
            false,
            "text changes",
        ),
        (with("A", &[gpl]), with("A", &[own]), true, "from GPL-2.0"),
        (
            with("A", &[gpl]),
            with("A", &[gpl, own]),
            true,
            "SPDX does not list",
        ),
        (
            with("A", &[gpl]),
            with("A", &[&format!("{}{gpl}", format!("{own}\n").repeat(20))]),
            true,
            "SPDX does not list",
        ),
        (with("A", &[gpl]), with("B", &[own]), false, "from GPL-2.0"),
        (with("A", &[gpl]), with("A", &[]), false, "is gone"),
        (with("A", &[]), with("A", &[gpl]), false, "gains"),
    ] {
        let found = shown(&findings(&old, &new, ""));
        assert_eq!(
            (found.starts_with('!'), found.is_empty()),
            (holds, words.is_empty()),
            "{found}"
        );
        assert!(found.contains(words), "{found}");
    }
}

#[test]
fn what_nothing_provides_holds_a_release_only_if_that_is_new() {
    let old = json!({"unprovided": ["libx.so.1"], "requirements": {"a==1": false, "b>=1": true, "c": true}});
    let new = json!({"unprovided": ["libx.so.1", "liby.so.1"], "requirements": {"a==2": false, "b>=2": false, "d": true}});
    assert_eq!(
        shown(&findings(&old, &new, "")),
        "!it needs liby.so.1, which no run-time dependency provides; it now requires a==2; \
         !it requires b>=2, which no run-time dependency meets; it now requires d; it no longer requires c"
    );
    assert_eq!(
        shown(&findings(&Value::Null, &old, ""))
            .matches('!')
            .count(),
        2
    );
}

#[test]
fn programs_headers_size_and_qa_notices_are_only_reported() {
    let old = json!({"files": ["/opt/a-1/bin/x", "/opt/a-1/include/a/old.h"], "size": 4 << 20, "qa_notices": ["a-1 is odd"]});
    let new = json!({"files": ["/opt/a-2/bin/x", "/opt/a-2/bin/y"], "size": 8 << 20, "qa_notices": ["a-2 is odd", "worse"]});
    assert_eq!(
        shown(&findings(&old, &new, "")),
        "new programs: y; removed headers: a/old.h; its size goes from 4.0 MiB to 8.0 MiB; \
         Portage has a new QA notice: worse"
    );
}

/// Makes a result with a test for each sign: `+` passes, `s` skips itself, `r` is skipped by a rule, and `-` fails.
fn cell(names: &str, signs: &str) -> CellResult {
    let run: Run = serde_json::from_str(include_str!(
        "../../../tests/fixtures/results-format-1.json"
    ))
    .unwrap();
    let test = |(place, sign)| Test {
        outcome: match sign {
            '+' => Outcome::Passed,
            's' => Outcome::SkippedItself,
            'r' => Outcome::SkippedByRule,
            _ => Outcome::Failed,
        },
        ..Test::not_run(format!("{names} {place}"))
    };
    let suite = Suite {
        tests: signs.chars().enumerate().map(test).collect(),
        ..Suite::new("gpu".to_owned(), Framework::Catch2)
    };
    CellResult {
        suites: Vec::from_iter((!signs.is_empty()).then_some(suite)),
        ..run.cells[0].clone()
    }
}

#[test]
fn a_suite_may_lose_a_fifth_of_its_passing_tests() {
    for (new, expected) in [
        ("+++++", ""),
        ("++rrr", ""),
        ("++++s", "the passing tests of gpu go from 5 to 4"),
        ("+++ss", "!the passing tests of gpu go from 5 to 3"),
        ("+++", "!the passing tests of gpu go from 5 to 3"),
        ("", "the passing tests of gpu go from 5 to 0"),
    ] {
        assert_eq!(
            shown(&lost_tests(&cell("old", "+++++"), &cell("renamed", new))),
            expected,
            "{new}"
        );
    }
}
