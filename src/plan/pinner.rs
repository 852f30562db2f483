//! Chooses the versions and flags of the overlay's own packages that a cell is built against.

use std::collections::HashMap;

use itertools::{Itertools, join};

use super::catalog::Catalog;
use super::changes::Links;
use super::installable::is_keyworded;
use super::listed::Listed;
use super::pins::{Pin, major};
use super::solver::{DeadEnd, Rules, solve};
use crate::cuda::Gpu;
use crate::gentoo::{Arch, Atom, FlagTest, PackageName, UseSet};
use crate::resolve::Ebuild;

pub struct Pinner<'a, 'b> {
    /// The ebuilds that have a spec, by their paths.
    pub specified: &'b HashMap<String, &'a Ebuild<'a>>,
    pub catalog: &'a Catalog,
    pub links: &'b Links,
    /// The atoms from `--with`. A dependency must match every atom here that names its package.
    pub with: &'b [Atom],
}

/// The overlay's versions that one cell is built against.
#[derive(Default)]
pub struct Dependencies<'a> {
    pub specified: Vec<Pin<'a>>,
    /// The hand-written versions. The text of such an ebuild may hide some of its needs, so Portage makes the final
    /// choice.
    pub hand_written: Vec<&'a Listed>,
    /// The hand-written versions that were asked for, and that must be forced because Portage would choose a newer
    /// version.
    pub forced: Vec<&'a Listed>,
}

/// The rules by which one cell's dependencies are chosen.
struct CellRules<'a, 'b> {
    pinner: &'b Pinner<'a, 'b>,
    toolkit: Option<&'a Ebuild<'a>>,
    gpu: Option<&'b Gpu>,
    allows_two_slots: bool,
}

impl<'a> Pinner<'a, '_> {
    /// Lists the package's ebuilds that have a spec, the oldest first.
    pub fn versions_of(&self, package: &PackageName) -> std::vec::IntoIter<&'a Ebuild<'a>> {
        let listed = self.catalog.versions_of(package);
        let specified = listed.filter_map(|listed| self.specified.get(&listed.path).copied());
        specified.sorted_by_key(|ebuild| &ebuild.version)
    }

    /// Checks whether this version may be chosen. If `--with` names the package, the version must match. Otherwise the
    /// version must not be masked.
    pub fn is_allowed(&self, ebuild: &Ebuild<'_>) -> bool {
        let asked: Vec<_> = self
            .with
            .iter()
            .filter(|atom| atom.package() == ebuild.name())
            .collect();
        if asked.is_empty() {
            return ebuild.spec.mask.is_none();
        }
        asked.iter().all(|atom| ebuild.matches(atom))
    }

    /// Says why `ebuild` cannot be installed on this machine with this CUDA toolkit, whatever the GPU is.
    pub fn mismatch(&self, ebuild: &Ebuild<'_>, toolkit: Option<&Ebuild<'_>>) -> Option<String> {
        let name = format!("{}-{}", ebuild.name(), ebuild.release.version);
        if !ebuild.is_keyworded(Arch::HOST) {
            return Some(format!("{name} has no keyword for {}", Arch::HOST));
        }
        let major = major(toolkit)?;
        let majors = &ebuild.cuda_majors;
        let fits = majors.all().is_empty() || majors.on(Arch::HOST.into()).any(|own| own == major);
        (!fits).then(|| format!("{name} has no build for CUDA {major}"))
    }

    /// Says which of the spec's limits the GPU does not meet, and which version of the package would work on that GPU.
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
        let last = self.versions_of(ebuild.name()).rfind(fits);
        let advice = last.map(|other| {
            format!(
                ": {} is the last version that runs on this GPU",
                other.release.version
            )
        });
        Some(format!(
            "{}-{} {why}{}",
            ebuild.name(),
            ebuild.release.version,
            advice.unwrap_or_default()
        ))
    }

    /// Returns the newest versions that fit each other and the GPU, or says why there are none.
    pub fn dependencies(
        &self,
        target: &Pin<'a>,
        toolkit: Option<&'a Ebuild<'a>>,
        gpu: Option<&Gpu>,
    ) -> Result<Dependencies<'a>, String> {
        let described;
        let root = match target.ebuild.file.described {
            None => self.catalog.of(target.ebuild),
            Some(_) => {
                described = Listed::described(target.ebuild);
                &described
            }
        };
        let extra = self.links.leading_to(root, self.with, self.catalog);
        let rules = |allows_two_slots| CellRules {
            pinner: self,
            toolkit,
            gpu,
            allows_two_slots,
        };
        let attempt = |two_slots| solve(root, target.flags_with_arch(), &extra, &rules(two_slots));
        let picks = attempt(false).or_else(|first| attempt(true).map_err(|_| first));
        let picks = picks.map_err(|dead_end| rules(false).explain(&dead_end))?;

        let mut found = Dependencies::default();
        for mut pick in picks {
            pick.flags.retain(|flag| !flag.is_arch());
            if let Some(ebuild) = self.specified.get(&pick.listed.path) {
                let flags = pick.flags;
                found.specified.push(Pin { ebuild, flags });
            } else {
                let listed = self.catalog.find(&pick.listed.path);
                found
                    .hand_written
                    .extend(listed.filter(|it| it.is_hand_written()));
            }
        }
        found
            .specified
            .sort_by_key(|pin| (pin.ebuild.name(), &pin.ebuild.version));
        let is_forced = |listed: &&Listed| {
            let mut others = self.catalog.versions_of(&listed.package);
            self.asks_for(&listed.package)
                && others.any(|it| it.version > listed.version && is_visible(it))
        };
        found.forced = found
            .hand_written
            .iter()
            .copied()
            .filter(is_forced)
            .collect();
        Ok(found)
    }

    fn asks_for(&self, package: &PackageName) -> bool {
        self.with.iter().any(|atom| atom.package() == package)
    }
}

fn is_visible(listed: &Listed) -> bool {
    !listed.masked && is_keyworded(listed, Arch::HOST, false)
}

impl<'a> CellRules<'a, '_> {
    fn is_offered(&self, listed: &Listed) -> bool {
        let toolkit = self.toolkit.filter(|it| *it.name() == listed.package);
        let mut asked = self.pinner.with.iter();
        match self.pinner.specified.get(&listed.path) {
            _ if toolkit.is_some_and(|it| it.version != listed.version) => false,
            Some(ebuild) => self.pinner.is_allowed(ebuild),
            None => {
                is_visible(listed)
                    && asked.all(|atom| *atom.package() != listed.package || listed.matches(atom))
            }
        }
    }

    fn obstacle(&self, listed: &Listed) -> Option<String> {
        let ebuild = self.pinner.specified.get(&listed.path)?;
        let mismatch = self.pinner.mismatch(ebuild, self.toolkit);
        mismatch.or_else(|| self.pinner.unmet_limit(ebuild, self.toolkit, self.gpu))
    }

    fn explain(&self, DeadEnd { atoms, .. }: &DeadEnd) -> String {
        let mut versions = self.pinner.catalog.newest_first(&atoms[0]);
        versions.retain(|it| self.is_offered(it) && atoms.iter().all(|atom| it.matches(atom)));
        let why = versions.last().and_then(|oldest| self.obstacle(oldest));
        let asked = self.pinner.with.iter();
        let asked = asked.filter(|atom| atom.package() == atoms[0].package());
        format!(
            "it needs {}, and {}",
            join(
                atoms.iter().chain(asked).unique_by(ToString::to_string),
                " "
            ),
            why.as_deref()
                .unwrap_or("no version in the overlay matches")
        )
    }
}

impl<'s, 'a: 's> Rules<'s> for CellRules<'a, '_> {
    fn versions(&self, atom: &Atom) -> Option<Vec<&'s Listed>> {
        let catalog = self.pinner.catalog;
        if catalog.is_external(atom) {
            return None;
        }
        let mut versions = catalog.newest_first(atom);
        versions.retain(|listed| self.is_offered(listed) && self.obstacle(listed).is_none());
        versions.sort_by_key(|listed| !listed.has_spec);
        let has_specs = self.pinner.versions_of(atom.package()).next().is_some();
        (has_specs || self.wants(atom.package()) || !versions.is_empty()).then_some(versions)
    }

    fn flags(&self, listed: &Listed, demanded: &[FlagTest]) -> UseSet {
        if let Some(ebuild) = self.pinner.specified.get(&listed.path) {
            let mut pin = Pin::with_defaults(ebuild, self.toolkit);
            pin.grant(demanded);
            return pin.flags_with_arch();
        }
        let mut flags = listed.default_flags();
        flags.insert(Arch::HOST.into());
        demanded.iter().for_each(|test| test.apply(&mut flags));
        flags
    }

    fn allows_two_slots(&self) -> bool {
        self.allows_two_slots
    }

    fn wants(&self, package: &PackageName) -> bool {
        self.pinner.asks_for(package)
    }
}
