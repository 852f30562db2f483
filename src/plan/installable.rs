//! Whether an ebuild can be installed from the overlay's versions, and whether a change would end that.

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
    /// The ebuild is named as `category/name-version`.
    pub ebuild: String,
    /// The package of which no version will do.
    pub lacks: PackageName,
    pub needs: Vec<Atom>,
    pub arch: Arch,
}

/// One way in which a user may install an ebuild.
#[derive(Clone)]
struct Way {
    arch: Arch,
    only_stable: bool,
    flags: UseSet,
    /// The ebuild may have this dependency, beside those that are certain.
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
    /// Without their defaults, dependencies have only the flags that are asked of them.
    has_default_flags: bool,
    is_external: &'b dyn Fn(&Atom) -> bool,
    /// Ebuilds at these paths are chosen last.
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

    /// Trying every set of flags would take too long, so each flag is changed alone, and then all are turned on.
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

/// Users accept an ebuild that has no keywords by naming it.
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

    /// Checks whether `listed` has lost a way of being installed that it, or the version that it follows, had in `before`.
    /// If so, this also returns the paths of the ebuilds in `before` that made that way possible.
    pub fn strands(
        self,
        listed: &Listed,
        before: &Catalog,
        links: &Links,
    ) -> Option<(Stranded, Vec<String>)> {
        let predecessor = || before.predecessor_of(listed, self.catalog);
        let earlier = before.find(&listed.path).or_else(predecessor)?;
        // Another repository may be meeting an atom that an ebuild already had, and that the overlay never met.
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

    /// Lists the ebuilds that stay, and that need one of those that are gone.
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
    /// Another repository is taken to meet an atom only if its package has no spec here, and no ebuild matches.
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

    /// Checks whether this machine can install the ebuild with these flags, where the overlay's other packages are
    /// limited to the `pins`.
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
        // The first arch is tried first, so any other is named only where it is the reason.
        match self.arch {
            Arch::Amd64 => Ok(()),
            arch => write!(f, " on {arch}"),
        }
    }
}
