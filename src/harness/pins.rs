//! The versions of the overlay's own packages that a cell is built against.

use std::collections::{BTreeMap, VecDeque};

use crate::cuda::Gpu;
use crate::gentoo::{Arch, Atom, UseSet};
use crate::resolve::Ebuild;
use crate::spec::{Dependency, Project};

/// An ebuild with its flags.
#[derive(Debug)]
pub struct Pin<'a> {
    pub ebuild: &'a Ebuild<'a>,
    pub flags: UseSet,
}

fn major(toolkit: Option<&Ebuild<'_>>) -> Option<u32> {
    toolkit?.release.version.major()
}

impl<'a> Pin<'a> {
    /// With its default flags, but only the build for the toolkit's CUDA major.
    pub fn with_defaults(ebuild: &'a Ebuild<'a>, toolkit: Option<&Ebuild<'_>>) -> Self {
        let on = ebuild.flags.iter().filter(|(_, flag)| {
            flag.cuda
                .zip(major(toolkit))
                .map_or(flag.default, |(a, b)| a == b)
        });
        Self {
            ebuild,
            flags: on.map(|(name, _)| name.clone()).collect(),
        }
    }

    fn required_atoms(&self) -> Vec<&'a Atom> {
        let flags = self
            .flags
            .iter()
            .cloned()
            .chain([Arch::HOST.into()])
            .collect();
        let required = self
            .ebuild
            .dependencies()
            .into_iter()
            .flat_map(|tree| tree.required(&flags));
        required
            .filter_map(Dependency::atom)
            .filter(|atom| !atom.is_blocker())
            .collect()
    }
}

pub struct Pinner<'a> {
    pub project: &'a Project,
    pub ebuilds: &'a [Ebuild<'a>],
    pub with: &'a [Atom],
}

impl<'a> Pinner<'a> {
    /// Whether the user's `--with` leaves this version to choose from.
    pub fn is_allowed(&self, ebuild: &Ebuild<'_>) -> bool {
        let mut asked = self
            .with
            .iter()
            .filter(|atom| atom.package() == ebuild.name())
            .peekable();
        if asked.peek().is_some() {
            asked.all(|atom| ebuild.matches(atom))
        } else {
            ebuild.spec.mask.is_none()
        }
    }

    /// Why `ebuild` cannot be installed here with this toolkit, on any GPU.
    pub fn mismatch(&self, ebuild: &Ebuild<'_>, toolkit: Option<&Ebuild<'_>>) -> Option<String> {
        let (name, version) = (ebuild.name(), &ebuild.release.version);
        if !ebuild.is_keyworded(Arch::HOST) {
            return Some(format!(
                "{name}-{version} has no keyword for {}",
                Arch::HOST
            ));
        }
        let (major, majors) = (major(toolkit)?, &ebuild.cuda_majors);
        let fits = majors.all().is_empty() || majors.on(Arch::HOST.into()).any(|own| own == major);
        (!fits).then(|| format!("{name}-{version} has no build for CUDA {major}"))
    }

    /// Which of the spec's limits the GPU does not meet, and which version would do.
    pub fn unmet_limit(
        &self,
        ebuild: &Ebuild<'_>,
        toolkit: Option<&Ebuild<'_>>,
        gpu: Option<&Gpu>,
    ) -> Option<String> {
        let unmet = |ebuild: &Ebuild<'_>| {
            ebuild
                .spec
                .cuda
                .limits
                .iter()
                .find_map(|limit| limit.unmet(major(toolkit), gpu?))
        };
        let why = unmet(ebuild)?;
        let fits = |other: &&Ebuild<'_>| {
            other.name() == ebuild.name()
                && self
                    .mismatch(other, toolkit)
                    .or_else(|| unmet(other))
                    .is_none()
        };
        let last = self
            .ebuilds
            .iter()
            .rfind(fits)
            .map(|other| format!(": {} is the last version for it", other.release.version));
        Some(format!(
            "{}-{} {why}{}",
            ebuild.name(),
            ebuild.release.version,
            last.unwrap_or_default()
        ))
    }

    /// The newest version of each dependency that the GPU can run, or why one has none.
    /// Where a package may choose among dependencies, the choice is left to Portage.
    pub fn dependencies(
        &self,
        target: &Pin<'a>,
        toolkit: Option<&'a Ebuild<'a>>,
        gpu: Option<&Gpu>,
    ) -> Result<Vec<Pin<'a>>, String> {
        let mut atoms = target.required_atoms();
        let mut pending: VecDeque<_> = atoms.iter().map(|atom| atom.package()).collect();
        let mut pins = BTreeMap::<_, Pin<'_>>::new();
        while let Some(name) = pending.pop_front() {
            let fits = |ebuild: &Ebuild<'_>| {
                atoms
                    .iter()
                    .filter(|atom| atom.package() == name)
                    .all(|atom| ebuild.matches(atom))
            };
            let versions: Vec<_> = match toolkit.filter(|toolkit| toolkit.name() == name) {
                Some(toolkit) => vec![toolkit],
                None => self
                    .ebuilds
                    .iter()
                    .filter(|ebuild| ebuild.name() == name)
                    .rev()
                    .collect(),
            };
            if versions.is_empty()
                || name == target.ebuild.name()
                || pins.get(name).is_some_and(|pin| fits(pin.ebuild))
            {
                continue;
            }
            let candidates: Vec<_> = versions
                .into_iter()
                .filter(|ebuild| fits(ebuild) && self.is_allowed(ebuild))
                .collect();
            let obstacle = |ebuild: &Ebuild<'_>| {
                self.mismatch(ebuild, toolkit)
                    .or_else(|| self.unmet_limit(ebuild, toolkit, gpu))
            };
            let Some(chosen) = candidates.iter().find(|ebuild| obstacle(ebuild).is_none()) else {
                let wanted = crate::text_type::join(
                    atoms
                        .iter()
                        .copied()
                        .chain(self.with)
                        .filter(|atom| atom.package() == name),
                    " ",
                );
                let why = candidates.last().and_then(|oldest| obstacle(oldest));
                return Err(format!(
                    "it needs {wanted}, and {}",
                    why.unwrap_or("no version here matches".to_owned())
                ));
            };
            let pin = Pin::with_defaults(chosen, toolkit);
            let more = pin.required_atoms();
            pending.extend(more.iter().map(|atom| atom.package()));
            atoms.extend(more);
            pins.insert(name, pin);
        }
        Ok(pins.into_values().collect())
    }
}
