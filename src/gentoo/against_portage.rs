//! Compares our versions, atoms and REQUIRED_USE with Portage's own, on generated input.

use std::io::{Seek, Write};
use std::process::Command;

use fastrand::Rng;

use super::*;

/// Sends each tab-separated question to `tests/rig/oracle.py`, and compares its answers with our answers.
fn agree(cases: &[(String, String)]) {
    let rig = std::env::var("NVOVERLAY_RIG").expect("NVOVERLAY_RIG is not set: use tests/run");
    let mut questions = tempfile::tempfile().unwrap();
    cases
        .iter()
        .for_each(|(question, _)| writeln!(questions, "{question}").unwrap());
    questions.rewind().unwrap();
    let output = Command::new("bwrap")
        .args([
            "--ro-bind",
            &format!("{rig}/root"),
            "/",
            "--dev",
            "/dev",
            "/opt/portage/bin/python",
            "-c",
        ])
        .arg(include_str!("../../tests/rig/oracle.py"))
        .stdin(questions)
        .output()
        .unwrap();
    let answers = String::from_utf8(output.stdout).unwrap();
    assert_eq!(
        answers.lines().count(),
        cases.len(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    for ((question, ours), theirs) in cases.iter().zip(answers.lines()) {
        assert_eq!(ours, theirs, "{question}");
    }
    let rarer = cases
        .iter()
        .filter(|(_, answer)| *answer != cases[0].1)
        .count();
    assert!(
        (cases.len() / 20..cases.len() * 19 / 20).contains(&rarer),
        "the generator hardly varies the answer"
    );
}

/// Picks one of the `|`-separated choices from each part, and joins the picked choices.
fn pick(rng: &mut Rng, parts: &[&str]) -> String {
    parts
        .iter()
        .map(|part| rng.choice(part.split('|').collect::<Vec<_>>()).unwrap())
        .collect()
}

fn version(rng: &mut Rng) -> String {
    let number = "|||.0|.1|.01|.10|.010|.2";
    let suffix = "||||_alpha|_beta1|_pre|_rc02|_p|_p1";
    pick(
        rng,
        &[
            "0|1|1|1|01|10|99999999999999999999",
            number,
            number,
            "|||a|z",
            suffix,
            suffix,
            "|||-r0|-r1|-r01",
        ],
    )
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn versions_compare_as_vercmp_does() {
    let rng = &mut Rng::with_seed(1);
    let cases = (0..20_000).map(|_| {
        let a = version(rng);
        let b = version(rng);
        let order = a.parse::<Version>().unwrap().cmp(&b.parse().unwrap());
        (format!("vercmp\t{a}\t{b}"), (order as i8).to_string())
    });
    agree(&cases.collect::<Vec<_>>());
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn atoms_are_valid_when_portage_says_so() {
    let rng = &mut Rng::with_seed(2);
    let cases = (0..20_000).map(|_| {
        let text = pick(
            rng,
            &[
                "||||!|!!|!!!",
                "|||=|=|>=|<|~|=>",
                "a/|a/|dev-libs/|a.b/|_a/|-a/|",
                "b|b|b-c|b+|b-1x2|b-r1|b.c|-b|7z",
                "||-1|-1.2_p3-r4|-1a|-1-2|-1.",
                "|||||*",
                "||||:0|:=|:*|:1/2|:1/2=|:1=|:|:-a|:1*|::r",
                "|||||[a]|[-a,b?]|[!a=]|[a(+)?]|[!a]|[-a?]|[]|[a,]|[a(+),a(-)]|[a][b]",
            ],
        );
        (
            format!("atom\t{text}"),
            text.parse::<Atom>().is_ok().to_string(),
        )
    });
    agree(&cases.collect::<Vec<_>>());
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn atoms_match_what_portage_matches() {
    let rng = &mut Rng::with_seed(3);
    let cases = (0..20_000).map(|_| {
        let (before, after) = rng
            .choice([
                ("=", ""),
                ("=", "*"),
                ("=", "*"),
                (">=", ""),
                ("<", ""),
                (">", ""),
            ])
            .unwrap();
        let candidate = version(rng);
        let prefix = candidate[..rng.usize(1..=candidate.len())]
            .parse::<Version>()
            .map(|prefix| prefix.to_string());
        let atom = format!(
            "{before}a/b-{}{after}",
            prefix.unwrap_or_else(|_| version(rng))
        );
        let ours = atom.parse::<Atom>().unwrap().matches(
            &"a/b".parse().unwrap(),
            &candidate.parse().unwrap(),
            "0",
        );
        (format!("match\t{atom}\ta/b-{candidate}"), ours.to_string())
    });
    agree(&cases.collect::<Vec<_>>());
}

fn constraint(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 || rng.bool() {
        return pick(rng, &["|!", "a|b|c|d"]);
    }
    let members: Vec<_> = (0..rng.u8(1..4))
        .map(|_| constraint(rng, depth - 1))
        .collect();
    format!(
        "{} ( {} )",
        rng.choice(["||", "^^", "??", "a?", "!b?", "c?"]).unwrap(),
        members.join(" ")
    )
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn required_use_is_met_when_portage_says_so() {
    let rng = &mut Rng::with_seed(4);
    let cases = (0..10_000).map(|_| {
        let text = constraint(rng, 3);
        let on = pick(rng, &["|a ", "|b ", "|c ", "|d "]);
        let flags = on
            .split_whitespace()
            .map(|flag| flag.parse().unwrap())
            .collect();
        (
            format!("required\t{text}\t{on}"),
            text.parse::<RequiredUse>()
                .unwrap()
                .allows(&flags)
                .to_string(),
        )
    });
    agree(&cases.collect::<Vec<_>>());
}
