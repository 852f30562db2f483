//! The versions and flags of the overlay's own packages that a cell is built against.

use std::collections::{BTreeMap, VecDeque};

use itertools::join;

use crate::cuda::Gpu;
use crate::gentoo::{Arch, Atom, FlagTest, PackageName, UseFlag, UseSet};
use crate::resolve::Ebuild;
use crate::spec::{Dependency, Term, Terms};

/// An ebuild with its flags.
#[derive(Debug)]
pub struct Pin<'a> {
    pub ebuild: &'a Ebuild<'a>,
    pub flags: UseSet,
}

/// What one package asks of another.
struct Demand<'a> {
    atom: &'a Atom,
    flags: Vec<FlagTest>,
}

fn major(toolkit: Option<&Ebuild<'_>>) -> Option<u32> {
    toolkit?.release.version.major()
}

impl<'a> Pin<'a> {
    /// With its default flags, but only the build for the toolkit's CUDA major.
    pub fn with_defaults(ebuild: &'a Ebuild<'a>, toolkit: Option<&Ebuild<'_>>) -> Self {
        let on = ebuild
            .flags
            .iter()
            .filter(|(_, flag)| match flag.cuda.zip(major(toolkit)) {
                Some((own, toolkits)) => own == toolkits,
                None => flag.default,
            });
        Self {
            ebuild,
            flags: on.map(|(name, _)| name.clone()).collect(),
        }
    }

    /// The flags that do not follow from the cell's other axes.
    pub fn free_flags(&self) -> UseSet {
        let free = self
            .ebuild
            .flags
            .iter()
            .filter(|(name, flag)| flag.cuda.is_none() && !name.is_test() && !name.is_jetson());
        free.map(|(name, _)| name.clone()).collect()
    }

    /// It needs the toolkit only with a flag, and that is off.
    pub fn has_cuda_off(&self) -> bool {
        let flag = self.ebuild.spec.cuda.flag.as_ref();
        flag.is_some_and(|flag| !self.flags.contains(flag))
    }

    pub fn has_own_tests(&self) -> bool {
        let described = self.ebuild.file.described.as_ref();
        let restrict = self.ebuild.spec.restrict.iter();
        let mut restricted = restrict
            .flat_map(|Terms(tree)| tree.required(&self.flags))
            .filter_map(Term::plain);
        described.is_some_and(|it| it.has_test_phase)
            && !restricted.any(|word| word.as_str() == "test")
    }

    /// Changes flags among `free` until REQUIRED_USE holds, or says that it cannot.
    pub fn fit_required_use(&mut self, free: &UseSet) -> Result<(), String> {
        // Portage judges the parts that are bash, or that are about an eclass's flags.
        let is_own = |flag: &UseFlag| self.ebuild.flags.contains_key(flag) || flag.is_arch();
        let constraint = self
            .ebuild
            .required_use
            .known(|term| term.plain().filter(|test| is_own(&test.flag)).cloned());
        let allowed = constraint.nearest(&self.flags_with_arch(), free);
        self.flags =
            allowed.ok_or_else(|| format!("REQUIRED_USE forbids these flags: {constraint}"))?;
        self.flags.remove(&UseFlag::from(Arch::HOST));
        Ok(())
    }

    fn flags_with_arch(&self) -> UseSet {
        self.flags
            .iter()
            .cloned()
            .chain([Arch::HOST.into()])
            .collect()
    }

    fn demands(&self) -> Vec<Demand<'a>> {
        let flags = self.flags_with_arch();
        let required = self
            .ebuild
            .dependencies()
            .into_iter()
            .flat_map(|tree| tree.required(&flags));
        let atoms = required
            .filter_map(Dependency::atom)
            .filter(|atom| !atom.is_blocker());
        atoms
            .map(|atom| Demand {
                atom,
                flags: atom.demanded_flags(&flags),
            })
            .collect()
    }

    /// Sets the flags that others ask for. Where they contradict each other, Portage will say so.
    fn grant(&mut self, demands: &[&Demand<'_>]) {
        let mut free = self.free_flags();
        for test in demands.iter().flat_map(|demand| &demand.flags) {
            if self.ebuild.flags.contains_key(&test.flag) {
                test.apply(&mut self.flags);
                free.remove(&test.flag);
            }
        }
        let _ = self.fit_required_use(&free);
    }
}

pub struct Pinner<'a> {
    pub ebuilds: &'a [Ebuild<'a>],
    pub with: &'a [Atom],
}

impl<'a> Pinner<'a> {
    /// Whether the user's `--with` leaves this version to choose from.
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

    /// Why `ebuild` cannot be installed here with this toolkit, on any GPU.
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
        let last = self.ebuilds.iter().rfind(fits);
        let advice =
            last.map(|other| format!(": {} is the last version for it", other.release.version));
        Some(format!(
            "{}-{} {why}{}",
            ebuild.name(),
            ebuild.release.version,
            advice.unwrap_or_default()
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
        let mut demands = Vec::new();
        let mut pending = VecDeque::new();
        add_new(target.demands(), &mut demands, &mut pending);
        let mut pins = BTreeMap::new();
        while let Some(name) = pending.pop_front() {
            let versions = self.versions(name, toolkit);
            if versions.is_empty() || name == target.ebuild.name() {
                continue;
            }
            let own: Vec<_> = demands
                .iter()
                .filter(|demand| demand.atom.package() == name)
                .collect();
            let mut pin =
                Pin::with_defaults(self.choose(name, versions, &own, toolkit, gpu)?, toolkit);
            pin.grant(&own);
            add_new(pin.demands(), &mut demands, &mut pending);
            pins.insert(name, pin);
        }
        Ok(pins.into_values().collect())
    }

    /// Newest first.
    fn versions(&self, name: &PackageName, toolkit: Option<&'a Ebuild<'a>>) -> Vec<&'a Ebuild<'a>> {
        match toolkit.filter(|toolkit| toolkit.name() == name) {
            Some(toolkit) => vec![toolkit],
            None => self
                .ebuilds
                .iter()
                .filter(|ebuild| ebuild.name() == name)
                .rev()
                .collect(),
        }
    }

    fn choose(
        &self,
        name: &PackageName,
        mut versions: Vec<&'a Ebuild<'a>>,
        demands: &[&Demand<'_>],
        toolkit: Option<&Ebuild<'_>>,
        gpu: Option<&Gpu>,
    ) -> Result<&'a Ebuild<'a>, String> {
        versions.retain(|ebuild| {
            self.is_allowed(ebuild) && demands.iter().all(|demand| ebuild.matches(demand.atom))
        });
        let obstacle = |ebuild: &Ebuild<'_>| {
            self.mismatch(ebuild, toolkit)
                .or_else(|| self.unmet_limit(ebuild, toolkit, gpu))
        };
        if let Some(chosen) = versions.iter().find(|ebuild| obstacle(ebuild).is_none()) {
            return Ok(chosen);
        }
        let asked = self.with.iter().filter(|atom| atom.package() == name);
        let wanted = join(demands.iter().map(|demand| demand.atom).chain(asked), " ");
        let why = versions.last().and_then(|oldest| obstacle(oldest));
        Err(format!(
            "it needs {wanted}, and {}",
            why.unwrap_or("no version here matches".to_owned())
        ))
    }
}

/// A package is looked at again only for a demand that is new, which is why the search ends.
fn add_new<'a>(
    more: Vec<Demand<'a>>,
    demands: &mut Vec<Demand<'a>>,
    pending: &mut VecDeque<&'a PackageName>,
) {
    for demand in more {
        if !demands
            .iter()
            .any(|known| known.atom == demand.atom && known.flags == demand.flags)
        {
            pending.push_back(demand.atom.package());
            demands.push(demand);
        }
    }
}
