//! Makes a layer of dependencies. A dependency is installed from its binary package if an earlier build has left one.

use super::cache::{Cache, CacheEntry, Kind};
use super::engine::Mount;
use super::job::Job;
use super::layers::Vacancy;
use super::portage::JobFiles;
use super::progress::Progress;
use super::sources;
use super::step::{Container, StepKind, Steps, Stop};
use crate::judge::Event;
use crate::plan::{Layer, Member};
use crate::sys::{FileLock, fs};

/// The way in which `step.sh` installs a package into the layer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum How {
    /// Installs the package from its distfiles, and leaves no binary package.
    Install,
    Build,
    /// Installs the package from a binary package in our cache.
    Unpack,
    /// Installs the package from the image's binary host, or from source if the host does not have it.
    Download,
}

struct Provision<'a> {
    member: &'a Member,
    how: How,
    package: Option<CacheEntry>,
    /// The lock that this build has while it makes the binary package.
    maker: Option<FileLock>,
}

/// Returns the instruction for `step.sh` to merge a package without leaving a binary package.
pub fn plain_merge(member: &Member) -> String {
    format!("install {}", member.merge.atom())
}

pub struct LayerMaker<'a> {
    pub job: &'a Job,
    pub files: &'a JobFiles,
    pub layer: &'a Layer,
    pub has_binary_host: bool,
}

impl LayerMaker<'_> {
    pub fn make(&self, steps: &mut Steps<'_>, vacancy: &Vacancy<'_>) -> Result<u64, Stop> {
        let supplies = self.supplies(steps)?;
        let from_source = supplies
            .iter()
            .filter(|supply| matches!(supply.how, How::Install | How::Build));
        let from_source = from_source.map(|supply| supply.member);
        sources::fetch(steps, self.files, vacancy.below, from_source)?;

        let mut merges = Vec::new();
        let mut mounts = Vec::new();
        for (number, supply) in supplies.iter().enumerate() {
            let Some(package) = &supply.package else {
                merges.push(plain_merge(supply.member));
                continue;
            };
            let inside = format!("/run/nvoverlay/packages/{number}");
            let how = format!("{:?}", supply.how).to_lowercase();
            merges.push(format!("{how} {} {inside}", supply.member.merge.atom()));
            mounts.push(Mount::writable(&package.data(), &inside));
        }
        let network = supplies.iter().any(|supply| supply.how == How::Download);
        let files = self.files.clone().set_list("merges", &merges);
        let files = if network { files.with_proxy() } else { files };
        mounts.extend(self.job.kept_work(&self.job.build_folder())?);

        let before = steps.taken.len();
        let done = steps.run(Container {
            mounts,
            network,
            is_attended: self.job.options.shell,
            commit_to: Some(&vacancy.entry.data()),
            ..Container::new(StepKind::Layer, files, vacancy.below)
        });
        // Each finished binary package is kept even if a later package failed, because a compiler can take an hour to
        // build.
        for event in steps.taken[before..].iter().flat_map(|step| &step.events) {
            if let Event::Placed { atom } = event {
                let placed = supplies.iter().filter(|it| it.member.merge.atom() == *atom);
                for package in placed.filter_map(|it| it.maker.as_ref().and(it.package.as_ref())) {
                    package.seal(fs::size_below(&package.data()))?;
                }
            }
        }
        Ok(done?.bytes)
    }

    /// Decides how each member is installed, and returns the members in the layer's order. The file locks are taken in
    /// the order of the keys, so that two builds can never wait for each other.
    fn supplies(&self, steps: &Steps<'_>) -> Result<Vec<Provision<'_>>, Stop> {
        let mut members = Vec::from_iter(self.layer.members.iter().enumerate());
        members.sort_by_key(|(_, member)| &member.key);
        let mut supplies = Vec::new();
        for (place, member) in members {
            supplies.push((place, self.supply(member, steps)?));
        }
        supplies.sort_by_key(|(place, _)| *place);
        Ok(supplies.into_iter().map(|(_, supply)| supply).collect())
    }

    fn supply<'a>(&self, member: &'a Member, steps: &Steps<'_>) -> Result<Provision<'a>, Stop> {
        let supply = |how, package, maker| Provision {
            member,
            how,
            package,
            maker,
        };
        if member.is_prebuilt {
            return Ok(supply(How::Install, None, None));
        }
        let setup = &steps.host.setup;
        let package = Cache::new(setup).open(Kind::Package, &member.key)?;
        let maker = package.lock_for_making(|| {
            let waiting = format!("waiting for another build of {}", member.merge.cpv);
            (steps.progress)(Progress::Step(waiting));
        })?;
        if package.is_whole() {
            return Ok(supply(How::Unpack, Some(package), None));
        }
        steps.host.remove(&package.data());
        fs::create_dir(&package.data())?;
        let may_download = setup.binary_host && self.has_binary_host && !member.takes_architectures;
        let how = if may_download {
            How::Download
        } else {
            How::Build
        };
        Ok(supply(how, Some(package), Some(maker)))
    }
}
