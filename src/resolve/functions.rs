//! The functions that an ebuild may have, and who owns each.

use serde::Serialize;

use super::Ebuild;
use super::eclasses::Owner;
use crate::spec::{FunctionName, Hook, PHASES};

/// The phases that a build or its tests can have something to say in.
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
    /// The eclass that runs it, unless the build or the spec says otherwise.
    pub owner: Option<String>,
    /// Eclasses that may own it in that one's place, the likeliest first.
    pub may_own: Vec<String>,
    /// Portage has something to do here where no eclass has.
    pub has_default: bool,
    /// The ebuild needs it even with nothing to add, to keep an eclass from owning it.
    pub is_reclaimed: bool,
    /// The spec has replaced the code that would have checked the products.
    pub checks_products: bool,
}

impl Ebuild<'_> {
    /// The helpers, and then the phases.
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
