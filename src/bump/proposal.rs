//! Proposes a package's next lock, from its feed. This module changes nothing in the project.

use std::collections::BTreeMap;

use serde::Serialize;

use super::choice::{Choice, Chooser, needs_a_row, withdrawal};
use super::locking::Locking;
use super::passed_over::Reason;
use super::{BumpError, PassedOver, Request, differences, policy};
use crate::cuda::Compat;
use crate::fetch::Client;
use crate::gentoo::{PackageName, Version};
use crate::lock::{Hold, Lock};
use crate::resolve;
use crate::spec::{COMPAT_TABLE, PackageFile, Problem, Project};
use crate::upstream::{Feed, FeedError, Listing, Offer, StrayKind};

#[derive(Default)]
pub struct Proposal {
    pub lock: Lock,
    /// The CUDA releases in the lock that need a provisional row in `compat.yaml`.
    pub provisional: Vec<Version>,
    /// The lock's holds that still apply, before any new release has superseded one of them.
    pub standing_holds: Vec<Hold>,
    pub passed_over: Vec<PassedOver>,
    pub notes: Vec<String>,
    /// A task that a person must do before some other release can be taken.
    pub question: Option<Problem>,
    /// The reason why a hand-written package cannot be followed.
    pub obstacle: Option<String>,
}

impl Proposal {
    pub fn of(lock: &Lock) -> Self {
        Self {
            lock: lock.clone(),
            standing_holds: lock.held.clone(),
            ..Self::default()
        }
    }
}

/// Reads the feed, gets the digests of the new files, and returns the proposed lock.
pub fn propose(
    project: &Project,
    package: &PackageFile,
    old: &Lock,
    request: &Request<'_>,
) -> Result<Proposal, BumpError> {
    let feed = Feed::new(package, old, request.downloader.client, request.digests);
    if let Some(version) = request.to {
        let mut proposal = Proposal::of(old);
        Draft::new(project, package, &mut proposal).add_one(&feed, version, request)?;
        return Ok(proposal);
    }
    let listing = &feed.list()?;
    take_chosen(project, &feed, listing, |offers, proposal| {
        Draft::new(project, package, proposal).take(offers, &feed, listing, request)
    })
}

/// Reads a feed, or says why a hand-written package has none. A feed that was derived from the package's metadata has
/// not been checked by a person. So if such a feed is gone or does not fit, that is not an error.
pub fn list(project: &Project, feed: &Feed<'_>) -> Result<Result<Listing, String>, FeedError> {
    let followed = project.followed.get(feed.package);
    if let Some(obstacle) = followed.and_then(|it| it.obstacle.clone()) {
        return Ok(Err(obstacle));
    }
    match feed.list() {
        listing if !followed.is_some_and(|it| it.has_derived_feed) => listing.map(Ok),
        Ok(mut listing) => {
            // A repository may have tags for many packages, and this package has no spec that could `ignore` the other
            // packages' tags.
            listing
                .strays
                .retain(|it| !matches!(it.kind, StrayKind::Unmatched));
            Ok(Ok(listing))
        }
        Err(FeedError::Misfit { url, why }) => Ok(Err(format!("{url} does not fit: {why}"))),
        Err(error) if error.is_gone() => Ok(Err(error.to_string())),
        Err(error) => Err(error),
    }
}

/// Chooses releases, and calls `take` to add them to a proposal. If `take` rejects a release with a reason, the choice
/// is made again without that release.
pub fn take_chosen<E: From<BumpError>>(
    project: &Project,
    feed: &Feed<'_>,
    listing: &Listing,
    mut take: impl FnMut(&[Offer], &mut Proposal) -> Result<Option<(Version, Reason)>, E>,
) -> Result<Proposal, E> {
    let mut chooser = Chooser {
        project,
        package: project.owner(feed.package),
        feed,
        listing,
        rejected: BTreeMap::new(),
    };
    loop {
        let choice = chooser.choose()?;
        let mut proposal = Proposal {
            standing_holds: choice.held.clone(),
            passed_over: choice.passed_over,
            notes: choice.notes,
            question: choice.unknown.first().map(unknown_major),
            ..Proposal::of(feed.lock)
        };
        proposal.lock.held = choice.held;
        match take(&choice.taken, &mut proposal)? {
            Some(rejected) => chooser.rejected.extend([rejected]),
            None => return Ok(proposal),
        }
    }
}

struct Draft<'a> {
    project: &'a Project,
    package: &'a PackageFile,
    proposal: &'a mut Proposal,
}

impl<'a> Draft<'a> {
    fn new(project: &'a Project, package: &'a PackageFile, proposal: &'a mut Proposal) -> Self {
        Self {
            project,
            package,
            proposal,
        }
    }

    fn add_one(
        &mut self,
        feed: &Feed<'_>,
        version: &Version,
        request: &Request<'_>,
    ) -> Result<(), BumpError> {
        let offer = feed.find(version)?;
        self.add(&offer, request)?;
        // If the spec has gained a distfile, the other versions need that file too, or they cannot be rendered.
        let as_locked = Request {
            to: None,
            ..*request
        };
        for release in feed
            .lock
            .releases
            .iter()
            .filter(|release| release.version != offer.version)
        {
            if !self.package.spec(&release.version)?.distfiles.is_empty() {
                self.add(&release.into(), &as_locked)?;
            }
        }
        Ok(())
    }

    /// Adds the offers. Stops at a release that must wait for its archive or for a person, and returns its version and
    /// the reason.
    fn take(
        &mut self,
        offers: &[Offer],
        feed: &Feed<'_>,
        listing: &Listing,
        request: &Request<'_>,
    ) -> Result<Option<(Version, Reason)>, BumpError> {
        let package = self.package;
        if package.base.upstream.is_absent() && feed.lock.releases.is_empty() {
            self.proposal
                .notes
                .push("it has no upstream, so name its version with --to".to_owned());
        }

        for offer in self.locked_again(feed, listing)? {
            self.add(&offer, request)?;
        }
        for offer in offers {
            match self.add(offer, request) {
                Err(BumpError::Fetch(error))
                    if error.is_not_found() && request.waits_for_archives =>
                {
                    return Ok(Some((offer.version.clone(), Reason::NoArchive)));
                }
                added => added?,
            }
            let spec = package.spec(&offer.version)?;
            let release = self
                .proposal
                .lock
                .release(&offer.version)
                .expect("it was just added");
            let questions = resolve::questions(self.project, &spec, release);
            if !questions.is_empty() {
                let reason = Reason::Question(itertools::join(questions, "; "));
                return Ok(Some((offer.version.clone(), reason)));
            }
        }
        Ok(None)
    }

    /// Returns a fresh offer for each locked release. These releases are read again to notice changed files, and to
    /// follow changes in the spec.
    fn locked_again(
        &mut self,
        feed: &Feed<'_>,
        listing: &Listing,
    ) -> Result<Vec<Offer>, BumpError> {
        let mut offers = Vec::new();
        for release in &feed.lock.releases {
            offers.push(
                match listing.find(release).map(|listed| feed.offer(listed)) {
                    None => release.into(),
                    Some(Err(error)) if error.is_not_found() => {
                        let note = withdrawal(release);
                        if !self.proposal.notes.contains(&note) {
                            self.proposal.notes.push(note);
                        }
                        release.into()
                    }
                    Some(offer) => offer?,
                },
            );
        }
        Ok(offers)
    }

    fn add(&mut self, offer: &Offer, request: &Request<'_>) -> Result<(), BumpError> {
        let package = self.package;
        let settings = &self.project.settings;
        let version = &offer.version;
        let spec = package.spec(version)?;
        let lock = &self.proposal.lock;
        let release = Locking {
            package,
            settings,
            request,
        }
        .release(offer, &spec, lock)?;
        let notes = differences::notes(offer, &release, lock, &spec, settings);
        self.proposal
            .notes
            .extend(notes.iter().map(|note| format!("{version}: {note}")));
        if let Some(note) = provisional_row(self.project, package, version) {
            self.proposal.notes.push(note);
            self.proposal.provisional.push(version.cut(2));
        }
        policy::add(&package.base.releases, &mut self.proposal.lock, release);
        Ok(())
    }
}

fn provisional_row(project: &Project, package: &PackageFile, version: &Version) -> Option<String> {
    let (before, _) = project
        .compat
        .before(version)
        .filter(|_| needs_a_row(project, package, version))?;
    Some(format!(
        "{}, so it gets a provisional row like that of {before}",
        Compat::unknown(version)
    ))
}

fn unknown_major(version: &Version) -> Problem {
    Problem::in_file(COMPAT_TABLE, Compat::unknown(version)).help(
        "a new CUDA major version needs a person: add its drivers, compilers and GPU architectures here, \
         and add its number to `cuda: majors:` in overlay.yaml",
    )
}

#[derive(Debug, Serialize)]
pub struct PackageStatus {
    pub package: PackageName,
    pub locked: Vec<Version>,
    /// The versions that `bump` would add, or would ask a person about.
    pub newer: Vec<Version>,
    pub passed_over: Vec<PassedOver>,
    pub notes: Vec<String>,
    /// The reason why a hand-written package cannot be followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_followed: Option<String>,
}

/// Compares a lock with its feed.
pub fn status(
    project: &Project,
    package: &PackageFile,
    lock: &Lock,
    client: &Client,
) -> Result<PackageStatus, BumpError> {
    let feed = &Feed::new(package, lock, client, None);
    let (listing, not_followed) = match list(project, feed)? {
        Ok(listing) => (&{ listing }, None),
        Err(obstacle) => (&Listing::default(), Some(obstacle)),
    };
    let Choice {
        taken,
        unknown,
        held: _,
        passed_over,
        mut notes,
    } = Chooser {
        project,
        package,
        feed,
        listing,
        rejected: BTreeMap::new(),
    }
    .choose()?;
    notes.extend(
        taken
            .iter()
            .filter_map(|offer| provisional_row(project, package, &offer.version)),
    );
    notes.extend(unknown.first().map(Compat::unknown));
    Ok(PackageStatus {
        package: package.name.clone(),
        locked: lock.versions().cloned().collect(),
        newer: taken
            .into_iter()
            .map(|offer| offer.version)
            .chain(unknown.into_iter().take(1))
            .collect(),
        passed_over,
        notes,
        not_followed,
    })
}
