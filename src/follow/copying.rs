//! Proposes a hand-written package's next lock. Each new release in the lock stands for a copy of an ebuild, and that
//! copy has passed the checks in this folder.

use super::FollowError;
use super::archives::Archives;
use super::copy::{copy_of, digest_of_copy};
use super::edits::edits;
use super::patches;
use super::pins::Pair;
use super::portage::Portage;
use super::sources::{Distfile, distfiles, places};
use crate::bump::{self, BumpError, Locking, Proposal, Reason, Request, policy};
use crate::gentoo::{Manifest, PackageName, Version};
use crate::lock::{Lock, LockedFile, Release};
use crate::spec::{Description, Followed, Metadata, Project};
use crate::sys::Files;
use crate::upstream::{Feed, FeedError, Offer};

pub fn propose(
    project: &Project,
    name: &PackageName,
    lock: &Lock,
    request: &Request<'_>,
    portage: &Portage<'_>,
) -> Result<Proposal, FollowError> {
    let package = &project.followed[name];
    let feed = Feed::new(
        &package.file,
        lock,
        request.downloader.client,
        request.digests,
    );
    let add = |offer: &Offer, proposal: &mut Proposal| {
        let mut copier = Copier {
            project,
            package,
            request,
            portage,
            overlay: portage.overlay_for(package),
            offer,
            notes: &mut proposal.notes,
        };
        let release = copier.release()?;
        policy::add(&package.file.base.releases, &mut proposal.lock, release);
        Ok(())
    };

    if let Some(version) = request.to {
        let mut proposal = Proposal::of(lock);
        let offer = feed.find(version)?;
        if lock.release(&offer.version).is_none() {
            add(&offer, &mut proposal)?;
        }
        return Ok(proposal);
    }
    let listing = match bump::list(project, &feed)? {
        Ok(listing) => listing,
        Err(obstacle) => {
            return Ok(Proposal {
                obstacle: Some(obstacle),
                ..Proposal::of(lock)
            });
        }
    };
    bump::take_chosen(project, &feed, &listing, |offers, proposal| {
        for offer in offers {
            let reason = match add(offer, proposal) {
                Ok(()) => continue,
                Err(FollowError::NeedsPerson(why)) => Reason::NeedsPerson(why),
                Err(FollowError::Bump(BumpError::Feed(FeedError::NoArchive(_)))) => {
                    Reason::NoArchive
                }
                Err(error) => return Err(error),
            };
            return Ok(Some((offer.version.clone(), reason)));
        }
        Ok(None)
    })
}

struct Copier<'a> {
    project: &'a Project,
    package: &'a Followed,
    request: &'a Request<'a>,
    portage: &'a Portage<'a>,
    /// The overlay's files for this package, without any other package.
    overlay: Files,
    offer: &'a Offer,
    notes: &'a mut Vec<String>,
}

impl Copier<'_> {
    /// Checks the copy, and returns its release for the lock. The cheapest checks come first.
    fn release(&mut self) -> Result<Release, FollowError> {
        let (package, new) = (self.package, &self.offer.version);
        let no_original = || FollowError::NeedsPerson("there is no ebuild to copy".to_owned());
        let old = package.original_for(new).ok_or_else(no_original)?;
        let original = self.overlay.get(&package.path(old));
        let original = original.ok_or_else(no_original)?.clone();
        self.overlay.insert(package.path(new), copy_of(&original));
        let [before, after] = self.describe([old, new])?;

        let pair = Pair {
            package,
            overlay: &self.overlay,
            text: &String::from_utf8_lossy(&original),
            old,
            new,
            old_files: &distfiles(&before.src_uri),
            new_files: &distfiles(&after.src_uri),
        };
        if let Some(pin) = pair.pin() {
            return Err(FollowError::NeedsPerson(pin));
        }
        if let Some(mask) = pair.outgrown_mask() {
            return Err(FollowError::NeedsPerson(format!(
                "profiles/package.mask has {mask}, which would not mask the copy"
            )));
        }
        if after.has_stable_keyword() {
            let why = "its KEYWORDS are worked out by bash, so the copy would be stable";
            return Err(FollowError::NeedsPerson(why.to_owned()));
        }
        let mut manifest = self.manifest()?;
        let release = Release {
            copy: Some(digest_of_copy(&original)),
            files: self.lock_files(&pair, &manifest)?,
            ..Release::bare(new.clone(), self.offer.label.clone())
        };
        let added = release.files.iter().map(|it| (it.name.clone(), it.entry()));
        manifest.0.extend(added);
        let archives = Archives {
            pair: &pair,
            manifest: &manifest,
            settings: &self.project.settings,
            downloader: self.request.downloader,
        };
        archives.compare(&after)?;
        let note = patches::check(&archives, &self.overlay_with(&release), self.portage)?;
        self.notes.extend(note);
        Ok(release)
    }

    fn describe(&self, versions: [&Version; 2]) -> Result<[Metadata; 2], FollowError> {
        let asked = versions.map(|it| (self.package, it));
        let mut answers = self.portage.describe(&self.overlay, &asked)?.into_iter();
        let mut next = |version| match answers.next().expect("each question has an answer") {
            Description::Read(metadata) => Ok(*metadata),
            Description::Unreadable(why) => Err(FollowError::NeedsPerson(format!(
                "Portage cannot read the ebuild as {version}: {why}"
            ))),
        };
        Ok([next(versions[0])?, next(versions[1])?])
    }

    fn manifest(&self) -> Result<Manifest, FollowError> {
        let path = format!("{}/Manifest", self.package.file.name);
        let bytes = self.overlay.get(&path).map_or(&[][..], Vec::as_slice);
        let manifest = String::from_utf8_lossy(bytes).parse();
        manifest.map_err(|error| FollowError::NeedsPerson(format!("in {path}, {error}")))
    }

    /// Gets the digests of the files that are new in the copy. The Manifest may already have a line for such a file,
    /// left by an earlier attempt.
    fn lock_files(
        &self,
        pair: &Pair<'_>,
        manifest: &Manifest,
    ) -> Result<Vec<LockedFile>, FollowError> {
        let is_new = |it: &&Distfile| {
            !manifest.0.keys().any(|name| name.as_str() == it.name)
                || pair.old_files.iter().all(|old| old.name != it.name)
        };
        let (mut locked, mut absent) = (Vec::new(), Vec::new());
        for file in pair.new_files.iter().filter(is_new) {
            match self.lock_file(file, pair)? {
                Some(file) => locked.push(file),
                None => absent.push(file),
            }
        }
        for file in &locked {
            let line = manifest.0.get(&file.name);
            if let Some(conflict) = line.and_then(|it| it.conflict(&file.entry())) {
                return Err(FollowError::NeedsPerson(format!(
                    "the Manifest already has a different file named {}: {conflict}",
                    file.name
                )));
            }
        }
        // A file that upstream has not uploaded yet will appear later. An archive of vendored dependencies appears only
        // if a person makes it.
        let is_vendored = |file: &&&Distfile| {
            let mut words = file.name.split(['-', '_', '.']);
            words.any(|it| matches!(it, "vendor" | "deps" | "crates" | "modules"))
        };
        match absent.iter().find(is_vendored).or(absent.first()) {
            None => Ok(locked),
            Some(file) if locked.is_empty() && !is_vendored(&file) => {
                Err(FeedError::NoArchive(pair.new.clone()).into())
            }
            Some(file) => {
                let why = format!("needs {}, which is not there", file.url());
                Err(FollowError::NeedsPerson(pair.blame(file, &why)))
            }
        }
    }

    /// Returns `None` if no server has the file.
    fn lock_file(
        &self,
        file: &Distfile,
        pair: &Pair<'_>,
    ) -> Result<Option<LockedFile>, FollowError> {
        let places = places(file, Some(self.offer));
        if places.is_empty() {
            let why = format!("needs {}, which only a person can fetch", file.name);
            return Err(FollowError::NeedsPerson(pair.blame(file, &why)));
        }
        let locking = Locking {
            package: &self.package.file,
            settings: &self.project.settings,
            request: self.request,
        };
        let mut failure = None;
        for place in places {
            match locking.file(place) {
                Ok(locked) => return Ok(Some(locked)),
                Err(BumpError::Fetch(error)) if error.is_not_found() => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(None), |error| Err(error.into()))
    }

    /// Returns the overlay as it would be with the release's copy and its lines in the Manifest.
    fn overlay_with(&self, release: &Release) -> Files {
        let mut lock = Lock::default();
        let on_disk = self.package.released().map(Release::on_disk);
        on_disk
            .chain([release.clone()])
            .for_each(|it| lock.insert(it));
        let mut overlay = self.overlay.clone();
        let edits = edits(self.package, &lock, &overlay, &self.project.settings);
        overlay.extend(edits.into_iter().filter_map(|it| Some((it.0, it.1?))));
        overlay
    }
}
