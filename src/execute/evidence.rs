//! Accounts for every test from what `gpu-test.eclass` left: a journal for each suite, listings and reports.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::catch2::{self, CaseEnd, CaseResult};
use crate::report::{Outcome, Suite, Test};
use crate::sys::fs;

/// In MiB, for one report or journal.
const MAX_FILE: u64 = 256;
/// How much of the end of a command's output is kept with its result.
const TAIL: u64 = 2048;

type Error = Box<dyn std::error::Error>;

/// One process.
struct Attempt {
    /// The one test that it was for, by its place in the listing.
    test: Option<usize>,
    /// A number or `timeout`. If there is none, the container was stopped under it.
    status: Option<String>,
    seconds: Option<f64>,
}

#[derive(Default)]
struct Journal {
    is_command: bool,
    name: String,
    broken: Option<String>,
    skipped: BTreeMap<usize, String>,
    omitted: Vec<usize>,
    stale: Vec<String>,
    attempts: Vec<Attempt>,
}

pub fn suites(folder: &Path) -> Vec<Suite> {
    let stems = (1..)
        .map(|number| folder.join(number.to_string()))
        .take_while(|stem| stem.with_extension("journal").exists());
    let mut suites = Vec::<Suite>::new();
    for stem in stems {
        let suite = account(&stem).unwrap_or_else(|error| Suite {
            name: format!("suite {}", suites.len() + 1),
            problem: Some(format!("its report cannot be read: {error}")),
            ..Suite::default()
        });
        match suites
            .iter_mut()
            .find(|known| known.name == suite.name && suite.name == Suite::COMMANDS)
        {
            Some(commands) => commands.tests.extend(suite.tests),
            None => suites.push(suite),
        }
    }
    suites
}

fn journal(stem: &Path) -> Result<Journal, Error> {
    let mut journal = Journal::default();
    for line in
        String::from_utf8_lossy(&fs::read(&stem.with_extension("journal"), MAX_FILE)?).lines()
    {
        match line.splitn(3, '\t').collect::<Vec<_>>()[..] {
            [kind @ ("catch2" | "command"), name] => {
                (journal.is_command, journal.name) = (kind == "command", name.to_owned());
            }
            ["broken", why] => journal.broken = Some(why.to_owned()),
            ["skip", index, reason] => {
                drop(journal.skipped.insert(index.parse()?, reason.to_owned()));
            }
            ["omit", index] => journal.omitted.push(index.parse()?),
            ["stale", name] => journal.stale.push(name.to_owned()),
            ["run", test] => journal.attempts.push(Attempt {
                test: test.parse().ok(),
                status: None,
                seconds: None,
            }),
            ["exit", status, micros] => {
                let attempt = journal
                    .attempts
                    .last_mut()
                    .ok_or("its journal is out of order")?;
                (attempt.status, attempt.seconds) = (
                    Some(status.to_owned()),
                    Some(micros.parse::<u64>()? as f64 / 1e6),
                );
            }
            _ => {}
        }
    }
    Ok(journal)
}

fn account(stem: &Path) -> Result<Suite, Error> {
    let journal = journal(stem)?;
    let open = |path: PathBuf| {
        fs::optional(fs::open(&path, MAX_FILE)).map(|file| file.map(BufReader::new))
    };
    let names = match journal.is_command {
        true => vec![journal.name.clone()],
        false => open(stem.with_extension("listing.xml"))?
            .map(catch2::read_listing)
            .transpose()?
            .unwrap_or_default(),
    };

    let mut runs = HashMap::<&str, Vec<Test>>::new();
    for (number, attempt) in journal.attempts.iter().enumerate() {
        let only = attempt.test.and_then(|index| names.get(index));
        let mut seen = HashMap::<String, Test>::new();
        if journal.is_command {
            seen.insert(
                journal.name.clone(),
                command_run(
                    &journal.name,
                    attempt,
                    &stem.with_extension(format!("{number}.log")),
                )?,
            );
        } else if let Some(report) = open(stem.with_extension(format!("{number}.xml")))? {
            let cases = catch2::read_report(report)?;
            let last = cases.len().saturating_sub(1);
            for test in cases
                .into_iter()
                .enumerate()
                .map(|(index, case)| case_run(case, attempt, index == last))
            {
                // Two tests may share a name if their tags differ, and then the worse result counts.
                if seen
                    .get(&test.name)
                    .is_none_or(|twin| !twin.outcome.is_failure() && !test.outcome.is_skip())
                {
                    seen.insert(test.name.clone(), test);
                }
            }
        }
        for name in only.map_or(&names[..], std::slice::from_ref) {
            runs.entry(name).or_default().extend(seen.remove(name));
        }
    }

    let wanted = names
        .iter()
        .enumerate()
        .filter(|(index, _)| journal.omitted.binary_search(index).is_err());
    let tests = wanted.map(|(index, name)| {
        settle(
            name,
            runs.get(name.as_str()).map_or(&[], Vec::as_slice),
            journal.skipped.get(&index),
        )
    });
    let name = if journal.is_command {
        Suite::COMMANDS.to_owned()
    } else {
        journal.name.clone()
    };
    Ok(Suite {
        tests: tests.collect(),
        name,
        problem: journal.broken,
        stale_skips: journal.stale,
    })
}

fn test(name: &str, outcome: Outcome, seconds: Option<f64>, message: String) -> Test {
    Test {
        name: name.to_owned(),
        outcome,
        seconds,
        message,
        unskipped: None,
        history: Vec::new(),
    }
}

/// `is_last` says that the process may have ended in this test.
fn case_run(case: CaseResult, attempt: &Attempt, is_last: bool) -> Test {
    let status = attempt.status.as_deref();
    let (outcome, remark) = match (case.end, status) {
        (CaseEnd::Fatal | CaseEnd::Unfinished, Some("timeout")) => {
            (Outcome::TimedOut, "the time limit ran out".to_owned())
        }
        (CaseEnd::Fatal | CaseEnd::Unfinished, None) => {
            (Outcome::TimedOut, "the cell was stopped".to_owned())
        }
        (CaseEnd::Unfinished, Some(status)) => (
            Outcome::Crashed,
            format!("the process ended with status {status} inside the test"),
        ),
        (CaseEnd::Fatal, _) => (Outcome::Crashed, String::new()),
        (CaseEnd::Passed, Some(status)) if status != "0" && is_last && attempt.test.is_some() => (
            Outcome::Crashed,
            format!("the process ended with status {status} after the test"),
        ),
        (CaseEnd::Passed, _) => (Outcome::Passed, String::new()),
        (CaseEnd::Skipped, _) => (Outcome::SkippedItself, String::new()),
        (CaseEnd::Failed, _) => (Outcome::Failed, String::new()),
    };
    let seconds = case
        .seconds
        .or(attempt.seconds.filter(|_| attempt.test.is_some()));
    test(
        &case.name,
        outcome,
        seconds,
        format!("{remark}\n{}", case.message).trim().to_owned(),
    )
}

fn command_run(name: &str, attempt: &Attempt, log: &Path) -> Result<Test, Error> {
    let outcome = match attempt.status.as_deref().map(str::parse::<u8>) {
        Some(Ok(0)) => return Ok(test(name, Outcome::Passed, attempt.seconds, String::new())),
        Some(Ok(129..)) => Outcome::Crashed,
        Some(Ok(_)) => Outcome::Failed,
        Some(Err(_)) | None => Outcome::TimedOut,
    };
    let (mut file, mut tail) = (fs::open(log, u64::from(u32::MAX))?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL)))?;
    file.take(TAIL).read_to_end(&mut tail)?;
    let status = attempt.status.as_deref().unwrap_or("none");
    Ok(test(
        name,
        outcome,
        attempt.seconds,
        format!(
            "exit status: {status}\n{}",
            String::from_utf8_lossy(&tail).trim()
        ),
    ))
}

/// One outcome from a test's runs. A test that another's crash kept from running is judged by its own run alone.
fn settle(name: &str, runs: &[Test], skipped: Option<&String>) -> Test {
    match (skipped, runs) {
        (Some(reason), _) => Test {
            unskipped: runs.last().map(|run| run.outcome),
            ..test(name, Outcome::SkippedByRule, None, reason.clone())
        },
        (None, []) => test(name, Outcome::NotRun, None, String::new()),
        (None, [first, .., last])
            if first.outcome.is_failure() && last.outcome == Outcome::Passed =>
        {
            test(name, Outcome::Flaky, last.seconds, first.message.clone())
        }
        (None, [.., last]) => last.clone(),
    }
}
