//! The functions that an ebuild may have, and the eclass that runs each of them.

use serde::Serialize;

use super::Ebuild;
use super::eclasses::Owner;
use crate::spec::{FunctionName, Hook, PHASES};

/// The phases to which the template of a build, or of its tests, may add code.
const BUILT: [&str; 9] = [
    "pkg_nofetch",
    "src_unpack",
    "src_prepare",
    "src_configure",
    "src_compile",
    "python_compile_all",
    "src_test",
    "python_test",
    "src_install",
];

#[derive(Debug, Serialize)]
pub struct Function<'a> {
    pub name: &'a str,
    pub hook: Option<&'a Hook>,
    /// The eclass that runs the function, unless the build or the spec replaces it.
    pub owner: Option<String>,
    /// The eclasses that may run the function in place of `owner`. The most likely eclass comes first.
    pub may_own: Vec<String>,
    /// True if Portage has a default for the function, which runs when no eclass exports it.
    pub has_default: bool,
    /// True if the ebuild must define the function even with nothing to add, so that an eclass does not run it.
    pub is_reclaimed: bool,
    /// True if the function must check the expected files, because the spec has replaced the code that usually does.
    pub checks_products: bool,
}

impl Ebuild<'_> {
    /// Lists the spec's helper functions, and then the phases.
    pub fn functions(&self) -> Vec<Function<'_>> {
        let written = &self.spec.phases;
        let helpers = written.keys().filter(|name| name.is_helper());
        let phases = PHASES
            .into_iter()
            .filter(|name| BUILT.contains(name) || written.contains_key(*name));
        let names = helpers.map(FunctionName::as_str).chain(phases);
        names.map(|name| self.function(name)).collect()
    }

    fn function<'a>(&'a self, name: &'a str) -> Function<'a> {
        let spec = &*self.spec;
        let Owner { eclass, unknown } = self.eclasses.owner(name, spec);
        // The src_prepare of cuda.eclass applies no patches.
        let is_reclaimed = eclass.as_deref() == Some("cuda");
        Function {
            name,
            hook: spec.phases.get(name),
            owner: eclass.filter(|_| !is_reclaimed),
            may_own: unknown,
            has_default: name.starts_with("src_") || name == "pkg_nofetch",
            is_reclaimed,
            checks_products: name == "src_install"
                && spec.replaces(name)
                && !spec.build.products().is_empty(),
        }
    }
}
