//! Everything that decides what an ebuild installs, and what the package needs at run time.

use std::collections::BTreeSet;

use itertools::join;
use serde_json::{Value, json};

use super::{Ebuild, PythonPackage};
use crate::spec::Spec;

/// The functions that install nothing.
const IDLE_FUNCTIONS: [&str; 6] = [
    "pkg_pretend",
    "pkg_nofetch",
    "pkg_info",
    "src_test",
    "python_test",
    "python_test_all",
];

impl Ebuild<'_> {
    /// Returns the facts that decide what the ebuild installs. If two ebuilds of one version differ in these facts,
    /// users who installed the older ebuild need the newer one.
    pub fn installation(&self) -> Value {
        // Every key is named here, so that the compiler asks for a decision about each new key.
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
            // The next keys do matter, but their resolved values are taken from `self`.
            slot: _,
            flags: _,
            rdepend: _,
            pdepend: _,
            restrict: _,
            inherit: _,
            distfiles: _,
            python: _,
            // The next keys change nothing on a system that has the package installed.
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
        // The platform is left out, because a build for one more platform changes nothing on the other platforms.
        let parts = self.archives.iter().map(|archive| {
            let role = &archive.file.role;
            (&role.component, role.cuda, &archive.flag)
        });
        // The wheels' requirements are in `needs_by_target`, so that adding a platform or a Python
        // changes nothing here.
        let mut rdepend = self.rdepend.clone();
        for derived in self.wheels().iter().flat_map(|it| &it.rdepend) {
            if let Some(index) = rdepend.0.iter().position(|it| it == derived) {
                rdepend.0.remove(index);
            }
        }
        json!({
            "bash": [preamble, globals],
            // `render/products.rs` adds the expected files, because they matter only if certain code reads them.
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

    /// Lists the dependencies that each wheel adds to `installation`, by the wheel's platform and version of Python.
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
