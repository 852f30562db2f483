//! All that decides what an ebuild installs, and what it needs at run time.

use std::collections::BTreeSet;

use itertools::join;
use serde_json::{Value, json};

use super::{Ebuild, PythonPackage};
use crate::spec::Spec;

/// These install nothing.
const IDLE_FUNCTIONS: [&str; 6] = [
    "pkg_pretend",
    "pkg_nofetch",
    "pkg_info",
    "src_test",
    "python_test",
    "python_test_all",
];

impl Ebuild<'_> {
    /// Where two ebuilds of one version differ in this, people who have the first need the second.
    pub fn installation(&self) -> Value {
        // Each key is named, so that a new one needs a decision.
        let Spec {
            preamble,
            globals,
            patches,
            source_dir,
            upstream,
            cuda,
            build,
            test,
            phases,
            // These count as they are resolved.
            slot: _,
            flags: _,
            rdepend: _,
            pdepend: _,
            restrict: _,
            inherit: _,
            distfiles: _,
            python: _,
            // These change nothing on a system that has the package.
            extends: _,
            description: _,
            homepage: _,
            license: _,
            revision: _,
            keywords: _,
            mask: _,
            stable: _,
            moved_from: _,
            maintainers: _,
            remote_ids: _,
            properties: _,
            required_use: _,
            depend: _,
            bdepend: _,
            optional_libraries: _,
            releases: _,
            live: _,
            _applied_by_package_file: _,
        } = &*self.spec;

        let flags = self.flags.iter().filter(|(name, _)| !name.is_test());
        let restrict = self.restrict.iter().filter(|part| !part.contains("test"));
        let functions = phases
            .iter()
            .filter(|(name, _)| !IDLE_FUNCTIONS.contains(&name.as_str()));
        // A build for one more platform changes nothing on the others.
        let parts = self.archives.iter().map(|archive| {
            let role = &archive.file.role;
            (&role.component, role.cuda, &archive.flag)
        });
        // `needs_by_target` has these, so that they too can grow by a platform or a Python.
        let mut rdepend = self.rdepend.clone();
        for derived in self.wheels().iter().flat_map(|it| &it.rdepend) {
            if let Some(index) = rdepend.0.iter().position(|it| it == derived) {
                rdepend.0.remove(index);
            }
        }
        json!({
            "bash": [preamble, globals],
            // Whether the products count depends on the code that reads them, so `render/products.rs` adds them.
            "build": (build.without_products(), build.option_groups()),
            "commit": self.release.commit,
            "distfiles": Vec::from_iter(self.distfiles.iter().map(|it| (&it.file.name, &it.flag))),
            "eclasses": self.eclasses.for_installing(),
            "env": cuda.env,
            "flags": Vec::from_iter(flags.map(|(name, flag)| (name, flag.default))),
            "functions": Vec::from_iter(functions),
            "parts": BTreeSet::from_iter(parts),
            "patches": patches,
            "restrict": Vec::from_iter(restrict),
            "run-time": [rdepend.to_string(), self.of_build.rdepend.to_string(), self.pdepend.to_string()],
            "slot": self.slot,
            "source-dir": source_dir,
            "submodules": upstream.submodules(),
            "uninstall": test.uninstall,
        })
    }

    /// Gives what each wheel's requirements add to `installation`, by its platform and Python.
    pub fn needs_by_target(&self) -> Vec<(String, String)> {
        let sources = self.wheels().into_iter().flat_map(|it| &it.sources);
        let needs = sources.map(|it| {
            (
                format!("{}-{}", it.platform, it.python),
                join(&it.atoms, " "),
            )
        });
        needs.collect()
    }

    fn wheels(&self) -> Option<&PythonPackage<'_>> {
        self.python.as_ref().filter(|_| self.spec.build.is_wheel())
    }
}
