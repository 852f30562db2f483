//! Checks whether an ebuild can be installed from the overlay's versions, and whether a change would make that
//! impossible.

use std::collections::BTreeSet;
use std::fmt;

use itertools::{Itertools, join};
use serde::Serialize;

use super::catalog::Catalog;
use super::changes::Links;
use super::listed::Listed;
use super::solver::{DeadEnd, Pick, Rules, solve};
use crate::gentoo::{Arch, Atom, Dep, DepTree, FlagTest, PackageName, UseFlag, UseSet};

/// An ebuild whose dependencies the overlay cannot meet.
#[derive(Debug, Clone, Serialize)]
pub struct Stranded {
    #[serde(skip)]
    pub path: String,
    /// The name of the ebuild, as `category/name-version`.
    pub ebuild: String,
    /// The package that has no suitable version.
    pub lacks: PackageName,
    pub needs: Vec<Atom>,
    pub arch: Arch,
}

/// A way in which a user may install an ebuild: a CPU architecture, the accepted keywords, and USE flags.
#[derive(Clone)]
struct Way {
    arch: Arch,
    only_stable: bool,
    flags: UseSet,
    /// A dependency that the ebuild may have, in addition to its certain dependencies.
    extra: DepTree<Atom>,
}

/// The ebuilds that a user can choose from.
#[derive(Clone, Copy)]
pub struct Offer<'a> {
    catalog: &'a Catalog,
    /// The paths of ebuilds that count as dropped.
    gone: &'a BTreeSet<String>,
}

struct Installation<'a, 'b> {
    offer: Offer<'a>,
    way: &'b Way,
    accepts_masked: bool,
    /// If this is false, a dependency has only the flags that other packages ask of it, and not its default flags.
    has_default_flags: bool,
    is_external: &'b dyn Fn(&Atom) -> bool,
    /// The paths of the ebuilds that are chosen only as a last resort.
    avoided: &'b BTreeSet<String>,
}

static NONE: BTreeSet<String> = BTreeSet::new();

impl Way {
    fn plain(arch: Arch, flags: UseSet) -> Self {
        Self {
            arch,
            only_stable: false,
            flags,
            extra: DepTree::default(),
        }
    }

    /// Lists the sets of USE flags to try. Trying every set would take too long. So the list has the default flags,
    /// each flag changed by itself, and all flags turned on.
    fn with_each_flag(listed: &Listed, arch: Arch) -> Vec<Self> {
        let depends = &listed.declared.depends;
        let passed_on = depends.leaves().flat_map(Atom::own_flags);
        let mut tested = BTreeSet::from_iter(depends.conditions().chain(passed_on).cloned());
        tested.retain(|flag| !flag.is_arch());
        let defaults = listed.default_flags();
        let flipped = |flag: &UseFlag| &defaults ^ &UseSet::from([flag.clone()]);
        let sets = [defaults.clone()].into_iter();
        let sets = sets.chain(tested.iter().map(flipped));
        let sets = sets.chain([&defaults | &tested]).unique();
        sets.map(|flags| Self::plain(arch, flags)).collect()
    }

    fn all(listed: &Listed, links: &Links) -> Vec<Self> {
        let mut ways = Vec::new();
        for arch in [Arch::Amd64, Arch::Arm64] {
            if !is_accepted(listed, arch, false) {
                continue;
            }
            ways.extend(Self::with_each_flag(listed, arch));
            for atom in listed.declared.possible.iter().chain(links.of(listed)) {
                ways.push(Self {
                    extra: DepTree(vec![Dep::Leaf(atom.clone())]),
                    ..Self::plain(arch, listed.default_flags())
                });
            }
        }
        let stable = ways.iter().filter(|it| is_keyworded(listed, it.arch, true));
        let stable = Vec::from_iter(stable.map(|way| Self {
            only_stable: true,
            ..way.clone()
        }));
        ways.extend(stable);
        ways
    }
}

/// Checks whether a user can accept the ebuild's keywords. An ebuild with no keywords counts, because a user can accept
/// it by name.
fn is_accepted(listed: &Listed, arch: Arch, only_stable: bool) -> bool {
    let has_none = listed.is_live() || listed.declared.keywords == Some(Vec::new());
    has_none && !only_stable || is_keyworded(listed, arch, only_stable)
}

pub(super) fn is_keyworded(listed: &Listed, arch: Arch, only_stable: bool) -> bool {
    let Some(keywords) = &listed.declared.keywords else {
        return !listed.is_live() && !only_stable;
    };
    let arch = arch.to_string();
    let is_testing = |keyword: &String| keyword.strip_prefix('~') == Some(&arch);
    let is_enough = |keyword: &String| *keyword == arch || !only_stable && is_testing(keyword);
    !listed.is_live() && keywords.iter().any(is_enough)
}

impl<'a> Rules<'a> for Installation<'a, '_> {
    fn versions(&self, atom: &Atom) -> Option<Vec<&'a Listed>> {
        if (self.is_external)(atom) {
            return None;
        }
        let mut versions = self.offer.catalog.newest_first(atom);
        versions.retain(|listed| {
            !self.offer.gone.contains(&listed.path)
                && (self.accepts_masked || !listed.masked)
                && is_keyworded(listed, self.way.arch, self.way.only_stable)
        });
        versions.sort_by_key(|listed| self.avoided.contains(&listed.path));
        Some(versions)
    }

    fn flags(&self, listed: &Listed, demanded: &[FlagTest]) -> UseSet {
        let mut flags = UseSet::from([self.way.arch.into()]);
        if self.has_default_flags {
            flags.extend(listed.default_flags());
        }
        demanded.iter().for_each(|test| test.apply(&mut flags));
        flags
    }
}

impl<'a> Offer<'a> {
    pub fn all(catalog: &'a Catalog) -> Self {
        Self::without(catalog, &NONE)
    }

    pub fn without(catalog: &'a Catalog, gone: &'a BTreeSet<String>) -> Self {
        Self { catalog, gone }
    }

    fn solve(
        self,
        listed: &'a Listed,
        way: &'a Way,
        is_external: &dyn Fn(&Atom) -> bool,
        avoided: &BTreeSet<String>,
    ) -> Result<Vec<Pick<'a>>, DeadEnd> {
        let attempt = |has_default_flags| {
            let installation = Installation {
                offer: self,
                way,
                accepts_masked: listed.masked,
                has_default_flags,
                is_external,
                avoided,
            };
            let flags = &way.flags | &UseSet::from([way.arch.into()]);
            solve(listed, flags, &way.extra, &installation)
        };
        attempt(true).or_else(|first| attempt(false).map_err(|_| first))
    }

    /// Checks whether `listed` can no longer be installed in some way that worked in `before`, for itself or its
    /// predecessor. If so, returns what is missing, and the paths of the ebuilds in `before` that made that way work.
    pub fn strands(
        self,
        listed: &Listed,
        before: &Catalog,
        links: &Links,
    ) -> Option<(Stranded, Vec<String>)> {
        let predecessor = || before.predecessor_of(listed, self.catalog);
        let earlier = before.find(&listed.path).or_else(predecessor)?;
        // If an ebuild already had this atom and the overlay never met it, then another repository may be meeting it.
        let is_external = |atom: &Atom| {
            let has_it = |it: &Listed| it.declared.depends.leaves().any(|other| other == atom);
            before.matching(atom).next().is_none()
                && (self.catalog.is_external(atom) || before.all().any(has_it))
        };
        let mut ways = Way::all(listed, links);
        ways.retain(|way| is_accepted(earlier, way.arch, way.only_stable));
        ways.iter().find_map(|way| {
            let dead_end = self.solve(listed, way, &is_external, &NONE).err()?;
            let picks = Offer::all(before).solve(earlier, way, &is_external, self.gone);
            let paths = picks.ok()?.into_iter().map(|it| it.listed.path.clone());
            Some((Stranded::new(listed, way.arch, dead_end), paths.collect()))
        })
    }

    /// Lists the remaining ebuilds that cannot be installed without one of the dropped ebuilds.
    pub fn stranded(self, links: &Links) -> impl Iterator<Item = (Stranded, Vec<String>)> {
        let staying = self
            .catalog
            .all_and_foreign()
            .filter(|it| !self.gone.contains(&it.path));
        let users = staying.filter(move |it| self.catalog.may_pull_in(it, self.gone, links));
        users.filter_map(move |listed| self.strands(listed, self.catalog, links))
    }
}

impl Catalog {
    /// Checks whether the atom is left to another repository. That is assumed only if the atom's package has no spec
    /// here, and no ebuild of the overlay matches the atom.
    pub(super) fn is_external(&self, atom: &Atom) -> bool {
        let mut versions = self.versions_of(atom.package());
        !versions.any(|listed| listed.has_spec || listed.matches(atom))
    }

    /// Lists the unmasked ebuilds that cannot be installed, because of a package whose versions come from a spec.
    pub fn all_uninstallable(&self) -> Vec<Stranded> {
        let stranded = self
            .all()
            .filter(|it| !it.masked)
            .filter_map(|it| self.uninstallable(it));
        stranded
            .filter(|it| self.versions_of(&it.lacks).any(|it| it.has_spec))
            .collect()
    }

    /// Says what the ebuild lacks, if there is no way at all to install it.
    pub fn uninstallable(&self, listed: &Listed) -> Option<Stranded> {
        let is_external = |atom: &Atom| self.is_external(atom);
        let mut first = None;
        for way in &Way::all(listed, &Links::default()) {
            let solved = Offer::all(self).solve(listed, way, &is_external, &NONE);
            first.get_or_insert(Stranded::new(listed, way.arch, solved.err()?));
        }
        first
    }

    /// Checks whether this machine can install the ebuild with these flags, if the package of each pin has only the
    /// pinned version.
    pub fn allows(&self, listed: &Listed, flags: &UseSet, pins: &[&Listed]) -> bool {
        let gone = self.others_than(pins);
        let way = Way::plain(Arch::HOST, flags.clone());
        let is_external = |atom: &Atom| self.is_external(atom);
        let offer = Offer::without(self, &gone);
        offer.solve(listed, &way, &is_external, &NONE).is_ok()
    }

    /// Checks whether some flags make this machine install `dependency` for `listed`.
    pub fn can_pull_in(&self, listed: &Listed, dependency: &Listed, links: &Links) -> bool {
        let gone = self.others_than(&[dependency]);
        let is_external = |atom: &Atom| self.is_external(atom);
        let mut ways = Way::with_each_flag(listed, Arch::HOST).into_iter();
        is_keyworded(listed, Arch::HOST, false)
            && ways.any(|way| {
                let extra = links.leading_to(listed, &[dependency.atom()], self);
                let way = Way { extra, ..way };
                let solved = Offer::without(self, &gone).solve(listed, &way, &is_external, &NONE);
                solved.is_ok_and(|picks| picks.iter().any(|it| it.listed.path == dependency.path))
            })
    }

    /// Returns the paths of the other versions of these ebuilds' packages.
    fn others_than(&self, pins: &[&Listed]) -> BTreeSet<String> {
        let versions = pins.iter().flat_map(|pin| self.versions_of(&pin.package));
        let others = versions.filter(|it| pins.iter().all(|pin| pin.path != it.path));
        others.map(|listed| listed.path.clone()).collect()
    }
}

impl Stranded {
    fn new(listed: &Listed, arch: Arch, DeadEnd { atoms, .. }: DeadEnd) -> Self {
        Self {
            path: listed.path.clone(),
            arch,
            ebuild: listed.to_string(),
            lacks: atoms[0].package().clone(),
            needs: atoms.into_iter().unique_by(Atom::to_string).collect(),
        }
    }
}

impl fmt::Display for Stranded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} needs {}", self.ebuild, join(&self.needs, " and "))?;
        // amd64 is tried first, so another CPU architecture appears here only if the problem does not show on amd64.
        match self.arch {
            Arch::Amd64 => Ok(()),
            arch => write!(f, " on {arch}"),
        }
    }
}
