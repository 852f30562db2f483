//! Chooses which of a feed's releases to take, and gives a reason for each newer release that is passed over.

use std::collections::{BTreeMap, BTreeSet};

use super::passed_over::{PassedOver, Reason};
use super::{BumpError, policy, wheels};
use crate::cuda::Platform;
use crate::gentoo::{Name, PackageName, Version};
use crate::lock::{Hold, HoldReason, Release};
use crate::resolve::is_wanted;
use crate::spec::{Build, PackageFile, Policy, Project};
use crate::upstream::{Announced, Feed, Listing, Offer, StrayKind, rank_of_tag};

#[derive(Default)]
pub struct Choice {
    /// The releases to take, oldest first.
    pub taken: Vec<Offer>,
    /// The complete releases that cannot be taken yet, because a person must first describe their CUDA major version.
    pub unknown: Vec<Version>,
    /// The lock's holds, except those of releases that upstream has withdrawn or that the spec now excludes.
    pub held: Vec<Hold>,
    pub passed_over: Vec<PassedOver>,
    pub notes: Vec<String>,
}

pub struct Chooser<'a> {
    pub project: &'a Project,
    pub package: &'a PackageFile,
    pub feed: &'a Feed<'a>,
    pub listing: &'a Listing,
    /// The releases that were chosen, and then could not be locked.
    pub rejected: BTreeMap<Version, Reason>,
}

enum Appraisal {
    Take(Offer),
    Pass(Reason),
    /// Upstream's name for the release is newer than the lock's, but the version in that release is not.
    NoNews,
    Held,
}

impl Chooser<'_> {
    /// Chooses the newest suitable release of each locked series, and of each series that is newer than those.
    pub fn choose(&self) -> Result<Choice, BumpError> {
        let mut choice = Choice {
            notes: self.notes(),
            held: self.standing_holds(),
            ..Choice::default()
        };
        choice.passed_over.extend(
            choice
                .held
                .iter()
                .map(|hold| as_passed_over(&self.package.name, hold)),
        );
        for candidates in self.candidates().into_values() {
            self.choose_one(&candidates, &mut choice)?;
        }
        choice.passed_over.extend(self.newer_strays(&choice.taken));
        Ok(choice)
    }

    fn policy(&self) -> &Policy {
        &self.package.base.releases
    }

    fn locked(&self) -> &[Release] {
        &self.feed.lock.releases
    }

    fn is_in_range(&self, version: &Version) -> bool {
        let range = self.policy().within.as_ref();
        range.is_none_or(|range| range.contains(version))
    }

    fn standing_holds(&self) -> Vec<Hold> {
        let mut held = self.feed.lock.held.clone();
        held.retain(|Hold { release, .. }| {
            self.is_in_range(&release.version)
                && !self.listing.ignores(release)
                && !self.feed.has_withdrawn(release, self.listing)
        });
        held
    }

    fn notes(&self) -> Vec<String> {
        // The tag of a hand-written ebuild is not known, so it cannot be looked for.
        let is_generated = !self.project.followed.contains_key(&self.package.name);
        let withdrawn = self
            .locked()
            .iter()
            .filter(|_| is_generated)
            .filter(|release| self.feed.no_longer_lists(release, self.listing));
        self.listing
            .notes
            .iter()
            .cloned()
            .chain(withdrawn.map(withdrawal))
            .collect()
    }

    /// Groups the newer releases by series, with the newest first in each group. A first bump has only one group,
    /// because it takes only one release.
    fn candidates(&self) -> BTreeMap<Option<Version>, Vec<&Announced>> {
        let ranks = Vec::from_iter(self.locked().iter().map(|release| self.feed.rank(release)));
        let mut by_series = BTreeMap::<_, Vec<_>>::new();
        for listed in self.listing.releases.iter().rev() {
            if policy::is_upgrade(self.policy(), &listed.rank, &ranks) {
                let series =
                    policy::series(self.policy(), &listed.rank).filter(|_| !ranks.is_empty());
                by_series.entry(series).or_default().push(listed);
            }
        }
        by_series
    }

    fn choose_one(&self, candidates: &[&Announced], choice: &mut Choice) -> Result<(), BumpError> {
        for (index, listed) in candidates.iter().enumerate() {
            match self.judge(listed)? {
                Appraisal::NoNews => break,
                // A first bump would otherwise try all of upstream's history.
                Appraisal::Held if self.locked().is_empty() => break,
                Appraisal::Held => {}
                Appraisal::Pass(reason) => {
                    choice
                        .passed_over
                        .push(reason.of(&self.package.name, &listed.label));
                    // A first bump would otherwise go back to an empty sdist, which a project may have uploaded only to
                    // reserve its name.
                    if self.locked().is_empty()
                        && matches!(reason, Reason::NoSdist | Reason::Question(_))
                    {
                        break;
                    }
                    // If a person must write the newest ebuild by hand, a copy for an older release is of no use.
                    if matches!(reason, Reason::NeedsPerson(_)) {
                        break;
                    }
                }
                Appraisal::Take(offer) if self.is_of_an_unknown_major(&offer.version) => {
                    choice
                        .passed_over
                        .push(Reason::UnknownCudaMajor.of(&self.package.name, &listed.label));
                    choice.unknown.push(offer.version);
                }
                Appraisal::Take(offer) => {
                    let reason = Reason::Superseded(offer.version.clone());
                    let older = candidates[index + 1..]
                        .iter()
                        .filter(|_| !self.locked().is_empty());
                    choice
                        .passed_over
                        .extend(older.map(|listed| reason.of(&self.package.name, &listed.label)));
                    choice.taken.push(offer);
                    break;
                }
            }
        }
        Ok(())
    }

    fn judge(&self, listed: &Announced) -> Result<Appraisal, BumpError> {
        let policy = self.policy();
        if listed.prerelease && !policy.prereleases {
            return Ok(Appraisal::Pass(Reason::Prerelease));
        }
        if self.ranks_resemble_versions() && !self.is_in_range(&listed.rank) {
            return Ok(Appraisal::Pass(Reason::OutOfRange));
        }
        if self.feed.ranks_are_versions() && self.feed.lock.dropped.contains(&listed.rank) {
            return Ok(Appraisal::Pass(Reason::Dropped));
        }
        let offer = match self.feed.offer(listed) {
            Err(error) if error.is_not_found() => return Ok(Appraisal::Pass(Reason::NoArchive)),
            offer => offer?,
        };
        let versions = Vec::from_iter(self.feed.lock.versions().cloned());
        if !policy::is_upgrade(policy, &offer.version, &versions) {
            return Ok(Appraisal::NoNews);
        }
        if !self.is_in_range(&offer.version) {
            return Ok(Appraisal::Pass(Reason::OutOfRange));
        }
        if self.feed.lock.hold(&offer.version).is_some() {
            return Ok(Appraisal::Held);
        }
        if self.feed.lock.dropped.contains(&offer.version) {
            return Ok(Appraisal::Pass(Reason::Dropped));
        }
        // This check costs a request to GitHub's API, so it comes after the checks that cost none.
        if !policy.prereleases && self.feed.is_marked_as_prerelease(listed)? {
            return Ok(Appraisal::Pass(Reason::MarkedPrerelease));
        }
        if let Some(reason) = self.rejected.get(&offer.version) {
            return Ok(Appraisal::Pass(reason.clone()));
        }
        if self.feed.lacks_archives(&offer) {
            let takes_sdists = self.feed.upstream.pypi().is_some_and(|it| !it.wheels);
            return Ok(Appraisal::Pass(if takes_sdists {
                Reason::NoSdist
            } else {
                Reason::NoArchive
            }));
        }
        let spec = self.package.spec(&offer.version)?;
        if let Some(reason) = wheels::for_other_pythons(&offer, &spec) {
            return Ok(Appraisal::Pass(reason));
        }
        let missing = self.missing_platforms(&offer)?;
        if !missing.is_empty() {
            return Ok(Appraisal::Pass(Reason::MissingPlatforms(missing)));
        }
        let forerunners = self.forerunners(&offer);
        if let Some(reason) = wheels::missing(&offer, &forerunners, &spec, &self.project.settings) {
            return Ok(Appraisal::Pass(reason));
        }
        let missing = self.missing_components(&offer)?;
        if !missing.is_empty() {
            return Ok(Appraisal::Pass(Reason::MissingComponents(missing)));
        }
        Ok(Appraisal::Take(offer))
    }

    fn ranks_resemble_versions(&self) -> bool {
        self.locked()
            .iter()
            .all(|release| self.feed.rank(release).major() == release.version.major())
    }

    /// Returns the releases to compare this offer with: the previous release in the lock, and the previous release in
    /// the feed.
    fn forerunners(&self, offer: &Offer) -> Vec<Offer> {
        let locked = self
            .locked()
            .iter()
            .rfind(|release| release.version < offer.version)
            .map(Offer::from);
        let older = self.listing.releases.iter().rev();
        let listed = older
            .filter(|it| !it.prerelease && it.rank < offer.version)
            .filter_map(|it| self.feed.offer_at_hand(it))
            .find(|other| !other.files.is_empty());
        locked.into_iter().chain(listed).collect()
    }

    /// Lists the platforms that a previous release has, and that this release lacks.
    fn missing_platforms(&self, offer: &Offer) -> Result<Vec<Platform>, BumpError> {
        let spec = self.package.spec(&offer.version)?;
        let platforms = |offer: &Offer| {
            let roles = offer.files.iter().map(|file| &file.role);
            let wanted = roles.filter(|role| is_wanted(role, &spec, &self.project.settings));
            BTreeSet::from_iter(wanted.map(|role| role.platform))
        };
        let present = platforms(offer);
        if present == BTreeSet::from([None]) {
            return Ok(Vec::new());
        }
        let expected = BTreeSet::from_iter(self.forerunners(offer).iter().flat_map(platforms));
        let missing = expected.difference(&present).flatten().copied();
        Ok(missing
            .filter(|platform| !self.policy().gone.contains(platform))
            .collect())
    }

    /// Lists the components that this release lacks, and that a locked release of the same X.Y has. Upstream adds and
    /// removes components only with a new X.Y.
    fn missing_components(&self, offer: &Offer) -> Result<BTreeSet<Name>, BumpError> {
        let spec = self.package.spec(&offer.version)?;
        let before = self
            .locked()
            .iter()
            .rfind(|release| release.version.cut(2) == offer.version.cut(2));
        let roles = before
            .iter()
            .flat_map(|release| &release.files)
            .map(|file| &file.role);
        let wanted = roles.filter(|role| is_wanted(role, &spec, &self.project.settings));
        let mut missing = BTreeSet::from_iter(wanted.filter_map(|role| role.component.clone()));
        missing.retain(|name| {
            offer
                .files
                .iter()
                .all(|file| file.role.component.as_ref() != Some(name))
        });
        Ok(missing)
    }

    fn is_of_an_unknown_major(&self, version: &Version) -> bool {
        needs_a_row(self.project, self.package, version)
            && self.project.compat.before(version).is_none()
    }

    /// Lists the tags that give no release, but that look newer than the tags that are locked or taken. Only the
    /// numbers in the tags are compared.
    fn newer_strays(&self, taken: &[Offer]) -> Vec<PassedOver> {
        let labels = self
            .locked()
            .iter()
            .map(|it| &it.label)
            .chain(taken.iter().map(|it| &it.label));
        let ranks = Vec::from_iter(labels.filter_map(|label| rank_of_tag(label)));
        let strays = self.listing.strays.iter().rev();
        let newer = strays.filter(|stray| policy::is_upgrade(self.policy(), &stray.rank, &ranks));
        let passed_over = newer.map(|stray| match &stray.kind {
            StrayKind::Unmatched => Reason::Unmatched.of(&self.package.name, &stray.tag),
            StrayKind::Yanked => Reason::Yanked.of(&self.package.name, &stray.tag),
            StrayKind::Unspellable => Reason::Unspellable.of(&self.package.name, &stray.tag),
            StrayKind::SameVersion(version) => {
                Reason::SameVersion(version.clone()).of(&self.package.name, &stray.tag)
            }
        });
        passed_over.collect()
    }
}

fn as_passed_over(package: &PackageName, hold: &Hold) -> PassedOver {
    let is_accepted =
        hold.reason == HoldReason::Findings && hold.findings.is_subset(&hold.release.accepted);
    let why = if is_accepted {
        "its findings are accepted, so the next night tries it again"
    } else {
        &hold.why
    };
    let reason = Reason::Held {
        since: hold.since.clone(),
        why: why.to_owned(),
    };
    reason.of(package, &hold.release.label)
}

pub fn withdrawal(release: &Release) -> String {
    format!(
        "{}: upstream no longer offers it; that alone does not drop it",
        release.version
    )
}

/// Checks whether the version is a CUDA toolkit that has no row in `compat.yaml`.
pub fn needs_a_row(project: &Project, package: &PackageFile, version: &Version) -> bool {
    let mut sharing = project.sharing(&package.name);
    sharing.any(|file| matches!(file.base.build, Build::Toolkit(_)))
        && project.compat.support(version).is_none()
}
