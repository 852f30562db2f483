//! Compares tonight's drafts with the branches that earlier nights have left, and decides which branches to move or
//! delete.

use std::collections::BTreeSet;

use super::Review;
use super::draft::{Draft, INPUTS_TRAILER};
use crate::gentoo::{PackageName, split_version};
use crate::git::{BranchMove, RELEASE_TRAILER, ReviewBranch};
use crate::lock::{Lock, Origin, Release};
use crate::night::candidate::Candidate;
use crate::night::record::TRAILER;
use crate::results::{Branch, ReleaseId};
use crate::spec::Source;

impl Review<'_> {
    /// Returns the candidate as an existing branch has it, if the two differ only in where their digests came from.
    ///
    /// The first night downloads a release's files, and later nights find those files in DISTDIR. The lock records
    /// which of the two happened, and that difference alone must not change a branch.
    pub(super) fn as_first_offered(
        &self,
        candidate: &Candidate,
        branches: &[ReviewBranch],
    ) -> Candidate {
        let on_branch = |branch: &ReviewBranch| {
            let commit = self.repo.at(&branch.tip.to_string()).ok()?;
            let path = Lock::path(&candidate.owner);
            let text = commit.text(&path)?;
            let lock = Lock::parse(Source { path, text }).ok()?;
            lock.release(&candidate.release.version).cloned()
        };
        let is_its_own =
            |it: &&ReviewBranch| !it.is_taken_over && releases_of(it).contains(&candidate.name());
        let mut offered = branches.iter().filter(is_its_own).filter_map(on_branch);
        let same = offered.find(|it| as_downloaded(it) == as_downloaded(&candidate.release));
        Candidate {
            release: same.unwrap_or_else(|| candidate.release.clone()),
            ..candidate.clone()
        }
    }

    /// Lists the branches to create, move or delete. The branch of a package in `undecided` may stay, even if the
    /// package has no draft tonight.
    pub(super) fn moves(
        &self,
        drafts: &[Draft],
        branches: &[ReviewBranch],
        undecided: &BTreeSet<PackageName>,
    ) -> Vec<BranchMove> {
        let mut moves = Vec::new();
        for draft in drafts {
            let old = branches.iter().find(|it| it.name == draft.name);
            if !old.is_some_and(|old| old.is_taken_over || self.is_as_good_as(old, draft)) {
                moves.push(BranchMove {
                    name: draft.name.clone(),
                    from: old.map(|it| it.tip),
                    to: Some(draft.tip),
                });
            }
        }
        for old in branches {
            let is_drafted = drafts.iter().any(|it| it.name == old.name);
            if !is_drafted && !old.is_taken_over && !self.may_stay(old, drafts, undecided) {
                moves.push(BranchMove {
                    name: old.name.clone(),
                    from: Some(old.tip),
                    to: None,
                });
            }
        }
        moves
    }

    /// Checks whether an existing branch can stay in place of the draft. The main branch may have moved on, as long as
    /// the tested build inputs are the same and a merge gives the same files.
    fn is_as_good_as(&self, old: &ReviewBranch, draft: &Draft) -> bool {
        old.trailers(INPUTS_TRAILER) == [draft.inputs.to_string()]
            && self.repo.merge_gives(old.tip, draft.tip)
    }

    /// Checks whether a branch with no draft can stay. A feed that is down, or a broken machine, is no reason to delete
    /// a branch that a person may be reading.
    fn may_stay(
        &self,
        old: &ReviewBranch,
        drafts: &[Draft],
        undecided: &BTreeSet<PackageName>,
    ) -> bool {
        let releases = releases_of(old);
        let is_ruled_out = |it: &ReleaseId| {
            let mut drafted = drafts.iter().flat_map(|draft| &draft.releases);
            let lock = self.main.locks().get(&it.package);
            drafted.any(|other| other.package == it.package)
                || lock.is_none_or(|lock| lock.dropped.contains(&it.version))
        };
        releases.iter().any(|it| undecided.contains(&it.package))
            && !releases.iter().any(is_ruled_out)
            && self.repo.merge_adds_something(old.tip)
    }
}

fn as_downloaded(release: &Release) -> Release {
    let mut release = release.clone();
    let files = release.files.iter_mut();
    for digest in files.flat_map(|file| file.digests.values_mut()) {
        if digest.from == Origin::Distdir {
            digest.from = Origin::Download;
        }
    }
    release
}

fn releases_of(branch: &ReviewBranch) -> Vec<ReleaseId> {
    let release = |text: &String| {
        let (package, version) = split_version(text)?;
        let package = package.parse().ok()?;
        Some(ReleaseId { package, version })
    };
    let texts = branch.trailers(RELEASE_TRAILER);
    texts.iter().filter_map(release).collect()
}

/// Describes a branch for the report. A branch that a person has taken over is listed only if tonight has a draft of
/// the same name.
pub fn for_the_report(branch: &ReviewBranch, drafts: &[Draft]) -> Option<Branch> {
    let (releases, since) = if branch.is_taken_over {
        let draft = drafts.iter().find(|it| it.name == branch.name)?;
        (draft.releases.clone(), None)
    } else {
        (releases_of(branch), branch.trailers(TRAILER).pop())
    };
    Some(Branch {
        name: branch.name.clone(),
        commit: branch.tip.to_string(),
        releases,
        since,
    })
}
