//! Finds out, from a step's events, where the step stopped and what is to blame.

use super::evidence::{Answer, EbuildId, Ending, Event, Step, Subject};
use super::excerpt::failed_patch;
use crate::results::{Blame, Failure, Phase};

const ACCEPT_THE_LICENCE: &str =
    "Read the licence in the overlay or in ::gentoo, and accept it with --accept-license.";
const OUTDATED: &str = "the image's own packages are too old for the ::gentoo repository";
const RENEW: &str = "The next run looks for a newer image, if this image comes from a registry \
    and is not named by its digest. Otherwise, name a newer image with --image.";
const CONFLICT: &str = "the dependencies from ::gentoo are in conflict with each other";
const OUT_OF_MEMORY: &str =
    "the kernel killed a process because memory ran out: try --env MAKEOPTS=-j1";

/// The phase and the ebuild that Portage was working on.
#[derive(Clone)]
struct Activity<'a> {
    phase: Phase,
    ebuild: Option<&'a EbuildId>,
}

impl Step {
    /// Returns why the step failed, or `None` if it succeeded.
    pub(super) fn failure(&self, subject: &Subject) -> Option<Failure> {
        let activity = self.activity();
        match self.ending {
            Ending::Succeeded => None,
            Ending::Interrupted => Some(Failure {
                blame: None,
                ..activity.fails(Blame::Environment, "the run was interrupted")
            }),
            Ending::Killed => {
                Some(activity.fails(Blame::Environment, "the container was killed from outside"))
            }
            Ending::TimedOut(limit) => {
                let limit = humantime::format_duration(limit);
                let message = format!("the cell's time limit of {limit} ran out");
                Some(activity.fails(activity.blame(subject), message))
            }
            Ending::Failed => Some(self.why_it_failed(&activity, subject)),
        }
    }

    /// Returns what is wrong with the machine. Use this only for a step that builds nothing, so that no package can be
    /// to blame.
    pub fn fault(&self) -> String {
        self.reported_fault().unwrap_or_else(|| self.excerpt.tail())
    }

    pub fn notes(&self) -> impl Iterator<Item = &String> {
        self.events.iter().filter_map(|event| match event {
            Event::Note { message } => Some(message),
            _ => None,
        })
    }

    pub(super) fn has_merged(&self, wanted: &EbuildId) -> bool {
        let is_it = |event: &Event| matches!(event, Event::Merged { ebuild } if ebuild == wanted);
        self.events.iter().any(is_it)
    }

    /// Returns the phase and the ebuild of the first `die`. If no ebuild died, returns the last phase that began.
    fn activity(&self) -> Activity<'_> {
        let mut activity = Activity::at(Phase::Start, None);
        for event in &self.events {
            match event {
                Event::Stage { phase } => activity = Activity::at(phase.clone(), None),
                Event::Began { ebuild, phase, .. } => {
                    activity = Activity::at(phase.clone(), Some(ebuild));
                }
                Event::Merged { .. } => activity = Activity::at(Phase::Merge, None),
                Event::Died { ebuild, .. } => return Activity::at(activity.phase, Some(ebuild)),
                _ => {}
            }
        }
        activity
    }

    fn why_it_failed(&self, activity: &Activity<'_>, subject: &Subject) -> Failure {
        if let Some(fault) = self.reported_fault() {
            return activity.fails(Blame::Environment, fault);
        }
        if let Some(folder) = self.full_disk(activity) {
            let error = self.error();
            let message = format!("the disk that has the container's {folder} was full\n{error}");
            return activity.fails(Blame::Environment, message);
        }
        let diagnosis = |event| self.diagnosis(event, subject);
        if let Some(failure) = self.events.iter().find_map(diagnosis) {
            return failure;
        }

        let error = self.error();
        if self.events.contains(&Event::RequirementsUnmet) {
            return activity.fails(Blame::Environment, error);
        }
        // The kernel counts these kills for the whole machine, so a kill does not excuse a failed test.
        if self.events.contains(&Event::OutOfMemory) && activity.phase != Phase::Test {
            return activity.fails(Blame::Environment, format!("{OUT_OF_MEMORY}\n{error}"));
        }
        activity.fails(activity.blame(subject), error)
    }

    /// Returns the folder whose disk was full during the step.
    ///
    /// A disk can fill up and become free again between two checks. So "No space left on device" in a build's log also
    /// counts, if the disk was seen to be low. In a test's log it does not count, because a test may print that error
    /// on purpose.
    fn full_disk(&self, activity: &Activity<'_>) -> Option<&str> {
        let is_claimed = self.excerpt.tells_of_full_disk && activity.phase != Phase::Test;
        self.events.iter().find_map(|event| match event {
            Event::DiskFull { folder } => Some(folder.as_str()),
            Event::DiskLow { folder } if is_claimed => Some(folder.as_str()),
            _ => None,
        })
    }

    fn reported_fault(&self) -> Option<String> {
        self.events.iter().find_map(|event| match event {
            Event::Fault { message } => Some(message.clone()),
            _ => None,
        })
    }

    /// Turns an event from `diagnose.py` into a failure. When an emerge stops before any ebuild has begun, that script
    /// tries the parts of the emerge one by one.
    fn diagnosis(&self, event: &Event, subject: &Subject) -> Option<Failure> {
        let said = self.excerpt.portage_error();
        let resolving = Activity::at(Phase::Resolve, None);
        match event {
            Event::Unresolved => Some(resolving.fails(Blame::Package, said)),
            Event::Unlicensed => {
                Some(resolving.fails(Blame::Environment, format!("{said}\n{ACCEPT_THE_LICENCE}")))
            }
            Event::Outdated => {
                Some(resolving.fails(Blame::Environment, format!("{OUTDATED}\n{said}\n{RENEW}")))
            }
            Event::Conflict => {
                Some(resolving.fails(Blame::Environment, format!("{CONFLICT}\n{said}")))
            }
            Event::Uninstallable { atom } => {
                let message = format!("this image cannot install {atom} from ::gentoo\n{said}");
                Some(Failure {
                    package: Some(atom.clone()),
                    ..resolving.fails(Blame::Environment, message)
                })
            }
            Event::Unfetched {
                ebuild,
                answer,
                url,
            } => {
                let activity = Activity::at(Phase::Fetch, Some(ebuild));
                let owner = activity.blame(subject);
                Some(match answer {
                    Answer::Served => activity.fails(owner, said),
                    Answer::Missing => activity.fails(owner, format!("the server has no {url}")),
                    Answer::Unreachable => {
                        activity.fails(Blame::Environment, format!("cannot reach {url}"))
                    }
                })
            }
            _ => None,
        }
    }

    pub fn last_words(&self) -> Option<&str> {
        self.events.iter().find_map(|event| match event {
            Event::Died { message, .. } => Some(message.as_str()),
            _ => None,
        })
    }

    /// Returns the name of the patch that did not apply, if that is why the step failed.
    pub fn failed_patch(&self) -> Option<&str> {
        self.last_words().and_then(failed_patch)
    }

    pub fn is_fault_of_the_machine(&self) -> bool {
        let is_fault = |it: &Event| matches!(it, Event::Fault { .. });
        self.ending != Ending::Failed || self.events.iter().any(is_fault)
    }

    fn error(&self) -> String {
        let last_words = self.last_words().map(str::to_owned);
        if self.activity().phase == Phase::Test
            && let Some(words) = &last_words
        {
            return self.excerpt.test_error(words);
        }
        let error = self.excerpt.build_error();
        // A hold quotes only the first line, and the output of `patch` never names the patch.
        if let Some(patch) = self.failed_patch() {
            let output = error.unwrap_or_else(|| self.excerpt.tail());
            return format!("the patch {patch} does not apply\n{output}");
        }
        error
            .or(last_words.filter(|words| !words.is_empty()))
            .unwrap_or_else(|| self.excerpt.tail())
    }
}

impl<'a> Activity<'a> {
    fn at(phase: Phase, ebuild: Option<&'a EbuildId>) -> Self {
        Self { phase, ebuild }
    }

    fn blame(&self, subject: &Subject) -> Blame {
        match self.ebuild {
            Some(ebuild) if *ebuild == subject.ebuild => Blame::Package,
            Some(ebuild) if ebuild.repository == subject.overlay => Blame::Dependency,
            _ => Blame::Environment,
        }
    }

    fn fails(&self, blame: Blame, message: impl Into<String>) -> Failure {
        Failure {
            phase: self.phase.clone(),
            package: self.ebuild.map(|ebuild| ebuild.package.clone()),
            blame: Some(blame),
            message: message.into(),
        }
    }
}
