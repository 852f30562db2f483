//! The steps of a night, from the feeds to the remote.

use std::path::{Path, PathBuf};

use super::NightError;
use super::bench::Bench;
use super::budget::Budget;
use super::choice::choose;
use super::coverage::{Coverage, Wishes};
use super::folder::{Nights, Tries};
use super::intake::Feeds;
use super::lab::Machines;
use super::notice::Notifier;
use super::record::{Record, TRAILER};
use super::review::Review;
use super::tonight::Tonight;
use crate::cuda::Sm;
use crate::execute::{self, Fleet, HostError, RunNews, RunOptions, Setup};
use crate::fetch::Downloader;
use crate::follow::Depth;
use crate::gate::Decision;
use crate::git::{GitError, Repo};
use crate::overlay::State;
use crate::project::{Snapshot, Workspace};
use crate::results::{Run, Trouble};
use crate::sys::{FsError, interrupt};

/// A night starts again when someone has pushed during it, but runs at most this many times in all.
const MAX_ROUNDS: usize = 3;

/// The things that the user asks of a night.
pub struct Orders<'a> {
    pub root: &'a Path,
    pub state: &'a State,
    pub nights: PathBuf,
    pub nights_to_keep: usize,
    pub remote: Option<&'a str>,
    pub branch: &'a str,
    pub signs_off: bool,
    /// New releases go to branches for review, and are published only once a person has merged them.
    pub reviews: bool,
    pub notifier: Option<&'a Notifier<'a>>,
    pub wishes: Wishes<'a>,
    pub fleet: Result<Fleet, HostError>,
    /// The GPU architectures that the user has named. If there are none, the night expects last night's GPUs.
    pub named_gpus: &'a [Sm],
    pub options: RunOptions,
    pub setup: &'a dyn Fn(&Workspace) -> Result<Setup, FsError>,
    pub downloader: &'a Downloader<'a>,
    pub say: &'a dyn Fn(String),
    pub explain: &'a dyn Fn(NightError) -> Trouble,
}

pub struct Ended {
    pub run: Run,
    pub folder: PathBuf,
}

enum Round {
    /// Someone has pushed meanwhile, so the night must start again on top of the new commits.
    Overtaken,
    Last,
}

/// Runs a night. Once the night has a folder, any error goes into the night's report.
pub fn run(orders: &Orders<'_>, watch: &mut dyn FnMut(RunNews<'_>)) -> Result<Ended, NightError> {
    if !orders.options.can_prove() {
        return Err(NightError::LeavesTestsOut);
    }
    let repo = Repo::open(orders.root)?;
    repo.ready_to_commit()?;
    if orders.reviews {
        repo.refuse_on_a_review_branch()?;
    }
    let nights = Nights::open(orders.nights.clone(), orders.root)?;
    let mut tonight = Tonight::begin(nights, orders.explain)?;

    for round in 1..=MAX_ROUNDS {
        match take_steps(orders, &repo, &mut tonight, watch, round < MAX_ROUNDS) {
            Ok(Round::Overtaken) => continue,
            Ok(Round::Last) => {}
            Err(error) => tonight.stop(error),
        }
        break;
    }

    let locks = Workspace::load(orders.root).map(|it| it.locks);
    let commit = repo.head().map(|head| head.id());
    let mut run = tonight.report(locks.ok().as_ref(), commit);
    let folder = tonight.folder();
    if interrupt::requested() {
        tonight.pause(&run)?;
    } else {
        if let Some(notifier) = orders.notifier {
            tonight.notify(notifier, &mut run)?;
        }
        tonight.end(&run, orders.nights_to_keep)?;
    }
    Ok(Ended { run, folder })
}

fn take_steps(
    orders: &Orders<'_>,
    repo: &Repo,
    tonight: &mut Tonight<'_>,
    watch: &mut dyn FnMut(RunNews<'_>),
    may_start_again: bool,
) -> Result<Round, NightError> {
    let Orders {
        root,
        state,
        branch,
        reviews,
        say,
        ..
    } = *orders;
    let fleet = tonight.expected_fleet(orders.fleet.clone(), orders.named_gpus);
    let mut trailers = vec![format!("{TRAILER}: {}", tonight.name)];
    trailers.extend(orders.signs_off.then(|| repo.sign_off()).transpose()?);

    // The commits of a night that was killed while it committed are finished first. The maintainers' commits come next.
    Record::finish(root, state, repo)?;
    catch_up(orders, repo, tonight)?;

    let mut head = Snapshot::committed(Workspace::load(root)?, repo)?;
    let published = head.published(repo, branch)?;
    if published.overlay.is_empty() {
        say(format!(
            "note: there is no branch {branch} yet, so this night creates it"
        ));
    }
    tonight.found_published(&published.catalog)?;

    let setup = (orders.setup)(&head.workspace)?;
    let (setup, failures) = execute::pin(setup, &fleet, &tonight.pin_folder, say);
    tonight.note_failed_pulls(failures);
    let mut machines = Machines {
        fleet: &fleet,
        setup: setup.clone(),
        options: orders.options.clone(),
        tries: Tries::of(tonight.folder()),
        deadline: None,
        say: orders.say,
        watch,
    };
    let coverage = Coverage::new(&orders.wishes, &head)?;
    let owners = Vec::from_iter(coverage.feeds(&head.workspace.project));
    let portage = head
        .workspace
        .survey(&owners, Depth::Bump, |_| Ok(setup.clone()), say);
    let portage = portage.unwrap_or_else(|error| {
        tonight.note_trouble("the hand-written packages", error.into());
        None
    });
    let mut bench = Bench::new(&mut machines, coverage, tonight.known_links());

    // The feeds give candidates, and the search keeps the candidates that pass the gate together.
    let feeds = Feeds {
        downloader: orders.downloader,
        portage,
        repo,
    };
    let name = &tonight.name;
    let mut choice = choose(&mut bench, &feeds, &head, &published, name, reviews, say)?;
    tonight.keep_the_dates_of_holds(&mut choice.next.workspace.locks);

    // The gate checks everything that the branch would gain, which includes the maintainers' commits.
    let mut run = bench.test_everything(&published, &choice.next)?;
    tonight.note_failed_pulls(execute::failed_pulls(&setup));
    run.findings.append(&mut choice.findings);
    let mut budget = Budget::new(orders.wishes.deadline, tonight.nights.turns());
    budget.announce(&bench.optional, &mut run);
    let record = Record::new(&head, &choice, &run.findings, trailers.clone());
    tonight.decided(run, &mut choice)?;

    // Nothing is committed on top of a change that the gate refuses, because an adopted overlay's users would get it.
    refuse_on_objection(bench.decide(&published, &choice.next), &published)?;
    for commit in record.commit(root, state, repo)? {
        say(format!("commit {:.12} {}", commit.id, commit.summary));
    }

    // The commit is what gets published, so the gate checks the commit too.
    let mut committed = Snapshot::committed(Workspace::load(root)?, repo)?;
    committed.workspace.remember_survey(&head.workspace);
    let decision = refuse_on_objection(bench.decide(&published, &committed), &published)?;
    let folder = committed.workspace.location().folder();
    repo.publish(folder, branch, &decision.trailers())?;
    tonight.left_published(&committed.catalog);

    if let Some(remote) = orders.remote
        && let Err(error) = repo.push(remote, branch)
    {
        tonight.has_failed_to_push = true;
        if may_start_again && catch_up(orders, repo, tonight)? {
            say("note: the remote has moved on, so the night starts again".to_owned());
            return Ok(Round::Overtaken);
        }
        tonight.note_trouble("pushing", error.into());
    }

    // Releases that a person must review go to branches. Every night removes the branches that are no longer needed.
    let review = Review {
        state,
        remote: orders.remote,
        feeds: &feeds,
        say,
        repo,
        main: &committed,
        trailers: &trailers,
    };
    if let Err(error) = review.offer(&choice, &mut bench, tonight) {
        tonight.note_trouble("making the branches for review", error);
    }

    // The releases are published before the rest of the budget is spent, so nothing that goes wrong now can delay them.
    if let Some(run) = &mut tonight.run
        && let Err(error) = budget.spend(&mut bench, &choice.next, run, say)
    {
        tonight.note_trouble("spending the budget", error);
    }
    Ok(Round::Last)
}

fn refuse_on_objection(decision: Decision, published: &Snapshot) -> Result<Decision, NightError> {
    match decision.objections.len() {
        0 => Ok(decision),
        _ if published.overlay.is_empty() => Err(NightError::RefusedAtFirst(decision)),
        _ => Err(NightError::Refused(decision)),
    }
}

/// Fetches from the remote, and returns whether it had new commits. If the remote is unreachable, the night goes on.
fn catch_up(orders: &Orders<'_>, repo: &Repo, tonight: &mut Tonight<'_>) -> Result<bool, GitError> {
    let Some(remote) = orders.remote else {
        return Ok(false);
    };
    match repo.catch_up(remote, orders.branch, TRAILER) {
        Err(error @ GitError::Program(_)) => {
            tonight.note_trouble("fetching", error.into());
            Ok(false)
        }
        other => other,
    }
}
