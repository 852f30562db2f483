//! Changes to a project: choose releases, lock them, render, commit.

pub mod adoption;
pub mod built_in;
mod commit;
mod differences;
mod locking;
mod policy;
mod removal;
mod revisions;
mod starter;
mod upgrade;
mod workspace;

pub use commit::Committed;
pub use removal::Dangling;
pub use starter::{Origin as StarterOrigin, Starter};
pub use upgrade::Upgrade;
pub use workspace::{Choices, Revisions, Workspace};

use serde::Serialize;

use crate::fetch::{Downloader, FetchError};
use crate::gentoo::{PackageName, Version};
use crate::git::GitError;
use crate::lock::Lock;
use crate::spec::{PackageFile, Problem, Problems, Project};
use crate::sys::FsError;
use crate::text_type::join;
use crate::upstream::{Digests, Feed, FeedError, Offer};

#[derive(Debug, thiserror::Error)]
pub enum BumpError {
    #[error(transparent)]
    Spec(#[from] Problems),
    #[error(transparent)]
    Feed(#[from] FeedError),
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error(
        "{name} has changed since it was locked: {conflict}\nIf you trust the new one, run `nvoverlay bump` for its package with --accept {name}"
    )]
    Changed { name: String, conflict: String },
    #[error("the feed and --digests disagree about {name}: {conflict}")]
    Disputed { name: String, conflict: String },
    #[error(
        "these files were not written by nvoverlay, or were edited since:\n  {}\n\
         Move the change into the spec, or discard it with `nvoverlay generate --force`",
        join(.0, "\n  ")
    )]
    HandEdited(Vec<String>),
    #[error(
        "this changes what committed ebuilds install, or depend on at run time:\n  {}\n\
         Run again with --revbump, so that users get it as a new revision, or with --in-place",
        join(.0, "\n  ")
    )]
    NeedsRevision(Vec<String>),
    #[error(
        "this removes a package that others need:\n  {}\n\
         If it has moved, name it under `moved-from` in its new spec, and change these dependencies. \
         If another repository has it, remove its spec and run `nvoverlay generate --force`",
        join(.0, "\n  ")
    )]
    Dangling(Vec<Dangling>),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Fs(#[from] FsError),
}

impl From<Problem> for BumpError {
    fn from(problem: Problem) -> Self {
        Self::Spec(problem.into())
    }
}

/// What the user asked of `bump`.
pub struct Request<'a> {
    pub to: Option<&'a Version>,
    pub digests: Option<&'a Digests>,
    /// Names of distfiles, or tags, whose new contents are trusted.
    pub accept: &'a [String],
    pub downloader: &'a Downloader<'a>,
}

/// A package's next lock, and what a maintainer should know of it.
pub struct Proposal {
    pub lock: Lock,
    pub notes: Vec<String>,
}

/// Reads the feed and gets the digests. Nothing in the project changes yet.
pub fn propose(
    project: &Project,
    package: &PackageFile,
    old: &Lock,
    request: &Request<'_>,
) -> Result<Proposal, BumpError> {
    let (client, upstream) = (request.downloader.client, &package.base.upstream);
    let feed = Feed {
        client,
        package: &package.name,
        upstream,
        digests: request.digests,
    };
    let policy = &package.base.releases;
    let offers = match request.to {
        Some(version) => vec![feed.find(version)?],
        None => {
            let listed = feed.list()?;
            // Locked releases are read again, to notice changed bytes and to follow a changed spec.
            let again = old.0.iter().map(|release| {
                match listed.iter().find(|listed| listed.label == release.label) {
                    Some(listed) => feed.offer(listed),
                    None => Ok(locking::as_offer(release)),
                }
            });
            let newer = policy::newer(policy, &listed, old)
                .into_iter()
                .map(|listed| feed.offer(listed));
            let newer = newer.filter(|offer| {
                offer.as_ref().map_or(true, |offer| {
                    policy::is_upgrade(policy, &offer.version, old)
                })
            });
            again.chain(newer).collect::<Result<Vec<Offer>, _>>()?
        }
    };

    let (mut lock, mut notes) = (old.clone(), Vec::new());
    if upstream.is_absent() && offers.is_empty() {
        notes.push("it has no upstream, so name its version with --to".to_owned());
    }
    for offer in &offers {
        let spec = package.spec(&offer.version)?;
        let release = locking::lock(offer, package, &spec, &project.settings, &lock, request)?;
        let found = differences::notes(offer, &release, &lock, &spec, &project.settings);
        notes.extend(
            found
                .into_iter()
                .map(|note| format!("{}: {note}", offer.version)),
        );
        lock.insert(release);
    }
    if request.to.is_some() {
        // The other versions cannot be rendered until they have a distfile that the spec has gained.
        let as_locked = Request {
            to: None,
            ..*request
        };
        for release in &old.0 {
            let spec = package.spec(&release.version)?;
            if !spec.distfiles.is_empty()
                && offers.iter().all(|offer| offer.version != release.version)
            {
                let offer = locking::as_offer(release);
                lock.insert(locking::lock(
                    &offer,
                    package,
                    &spec,
                    &project.settings,
                    &lock,
                    &as_locked,
                )?);
            }
        }
    } else {
        let sharing = project.sharing(&package.name);
        let stable = Vec::from_iter(sharing.flat_map(|file| file.base.stable.values().flatten()));
        policy::prune(policy, &stable, &mut lock);
    }
    Ok(Proposal { lock, notes })
}

#[derive(Debug, Serialize)]
pub struct Standing {
    pub package: PackageName,
    pub locked: Vec<Version>,
    /// What `bump` would add.
    pub newer: Vec<Version>,
    pub notes: Vec<String>,
}

/// Compares a lock with its feed.
pub fn standing(
    project: &Project,
    package: &PackageFile,
    lock: &Lock,
    client: &crate::fetch::Client,
) -> Result<Standing, BumpError> {
    let feed = Feed {
        client,
        package: &package.name,
        upstream: &package.base.upstream,
        digests: None,
    };
    let (policy, listed) = (&package.base.releases, feed.list()?);
    let mut newer = Vec::new();
    for listed in policy::newer(policy, &listed, lock) {
        newer.extend(
            Some(feed.offer(listed)?.version)
                .filter(|version| policy::is_upgrade(policy, version, lock)),
        );
    }
    let is_toolkit = matches!(package.base.build, crate::spec::Build::Toolkit(_));
    let unknown = newer
        .iter()
        .filter(|version| is_toolkit && project.compat.support(version).is_none());
    let notes = unknown
        .map(|version| format!("compat.yaml does not know CUDA {}", version.cut(2)))
        .collect();
    Ok(Standing {
        package: package.name.clone(),
        locked: lock.versions().cloned().collect(),
        newer,
        notes,
    })
}
