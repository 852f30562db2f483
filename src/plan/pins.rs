//! An ebuild with the flags that it has in a cell.

use crate::gentoo::{Arch, FlagTest, UseFlag, UseSet};
use crate::resolve::Ebuild;
use crate::spec::{Term, Terms, UseChoice};

#[derive(Debug)]
pub struct Pin<'a> {
    pub ebuild: &'a Ebuild<'a>,
    pub flags: UseSet,
}

pub(super) fn major(toolkit: Option<&Ebuild<'_>>) -> Option<u32> {
    toolkit?.release.version.major()
}

impl<'a> Pin<'a> {
    /// Gives the ebuild its default flags. Of the flags for CUDA major versions, only the flag that matches the toolkit
    /// is on.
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

    /// Returns the flags that a USE set may change. The other flags follow from the cell's other settings.
    pub fn free_flags(&self) -> UseSet {
        let free = self
            .ebuild
            .flags
            .iter()
            .filter(|(name, flag)| flag.cuda.is_none() && !name.is_test() && !name.is_jetson());
        free.map(|(name, _)| name.clone()).collect()
    }

    /// Checks whether the ebuild needs the CUDA toolkit only under a USE flag, and that flag is off.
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

    /// Changes flags among `free` until REQUIRED_USE is met. Returns an error if that is impossible.
    pub fn fit_required_use(&mut self, free: &UseSet) -> Result<(), String> {
        // The parts that are bash, or that are about an eclass's flags, are left for Portage to check.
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

    pub fn flags_with_arch(&self) -> UseSet {
        self.flags
            .iter()
            .cloned()
            .chain([Arch::HOST.into()])
            .collect()
    }

    /// Sets the flags that other packages ask for. If those demands contradict each other, Portage reports that later.
    pub fn grant(&mut self, demands: &[FlagTest]) {
        let mut free = self.free_flags();
        for test in demands {
            if self.ebuild.flags.contains_key(&test.flag) {
                test.apply(&mut self.flags);
                free.remove(&test.flag);
            }
        }
        let _ = self.fit_required_use(&free);
    }

    /// Sets a cell's flags, or says why REQUIRED_USE forbids them.
    pub fn choose_flags(&mut self, choice: &UseChoice) -> Result<(), String> {
        let declared = &self.ebuild.flags;
        let mut free = self.free_flags();
        self.flags
            .extend(declared.keys().filter(|flag| flag.is_test()).cloned());
        match choice {
            UseChoice::Default => {}
            UseChoice::Minimal => self.flags.retain(|flag| !free.contains(flag)),
            UseChoice::Maximal => self.flags.extend(free.iter().cloned()),
            UseChoice::Listed(changes) => {
                for change in changes
                    .iter()
                    .filter(|change| declared.contains_key(&change.flag))
                {
                    change.apply(&mut self.flags);
                }
                free = UseSet::new();
            }
        }
        self.fit_required_use(&free)
    }
}
