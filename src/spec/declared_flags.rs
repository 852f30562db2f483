//! Checks that the ebuild has each USE flag that its spec uses.

use super::text::Expansion;
use super::yaml::Node;
use super::{Build, Dependency, Depends, Problem, Spec, Term, Terms, Upstream, UseChoice};
use crate::gentoo::{Atom, UseFlag};

/// The prefixes of the flags that profiles and eclasses declare.
const FROM_ELSEWHERE: [&str; 7] = [
    "abi_",
    "amdgpu_targets_",
    "elibc_",
    "kernel_",
    "llvm_slot_",
    "python_single_target_",
    "python_targets_",
];

pub fn undeclared_flags(spec: &Spec, tree: &Node) -> Vec<Problem> {
    let mut search = Search {
        spec,
        tree,
        problems: Vec::new(),
    };
    search.in_dependencies();
    search.in_metadata();
    search.in_products();
    search.in_tests();
    search.in_build();
    search.in_upstream();
    search.problems
}

struct Search<'a> {
    spec: &'a Spec,
    tree: &'a Node,
    problems: Vec<Problem>,
}

impl Search<'_> {
    /// Reports each of `flags` that is not declared. `keys` is the path to the place where the spec uses them.
    fn check<'f>(&mut self, keys: &[&str], flags: impl IntoIterator<Item = &'f UseFlag>) {
        for flag in flags {
            if !self.spec.flags.contains_key(flag) && !is_derived(self.spec, flag) {
                let message = format!("the flag `{flag}` is not declared");
                let problem = self.tree.nearest(keys).problem_with(flag, message);
                self.problems.push(problem.help(remedy(self.spec, flag)));
            }
        }
    }

    fn in_dependencies(&mut self) {
        let spec = self.spec;
        self.in_depends(&["rdepend"], &spec.rdepend);
        self.in_depends(&["depend"], &spec.depend);
        self.in_depends(&["bdepend"], &spec.bdepend);
        self.in_depends(&["pdepend"], &spec.pdepend);
        self.in_depends(&["test", "depend"], &spec.test.depend);
    }

    fn in_depends(&mut self, keys: &[&str], depends: &Depends) {
        self.check(keys, depends.sample.conditions());
        let atoms = depends.sample.leaves().filter_map(Dependency::atom);
        self.check(keys, atoms.flat_map(Atom::own_flags));
    }

    fn in_metadata(&mut self) {
        let spec = self.spec;
        let Terms(required) = &spec.required_use;
        let tested = required.leaves().filter_map(Term::plain);
        self.check(&["required-use"], required.conditions());
        self.check(&["required-use"], tested.map(|test| &test.flag));
        for (key, parts) in [
            ("restrict", &spec.restrict),
            ("properties", &spec.properties),
        ] {
            self.check(&[key], parts.iter().flat_map(|Terms(it)| it.conditions()));
        }
        self.check(&["license"], spec.license.conditions());
        self.check(
            &["distfiles"],
            spec.distfiles.iter().flat_map(|file| &file.flag),
        );
        self.check(&["cuda"], &spec.cuda.flag);
        self.check(&["python", "flags"], spec.python.flags.values());
    }

    fn in_products(&mut self) {
        for products in self.spec.build.products() {
            self.check(&["build"], &products.flag);
        }
    }

    fn in_tests(&mut self) {
        for suite in self.spec.suites() {
            self.check(&["test", suite.framework.key()], suite.flag);
        }
        for choice in &self.spec.test.use_sets {
            if let UseChoice::Listed(changes) = choice {
                self.check(
                    &["test", "use-sets"],
                    changes.iter().map(|change| &change.flag),
                );
            }
        }
    }

    fn in_build(&mut self) {
        match &self.spec.build {
            Build::Prebuilt(prebuilt) => {
                self.check(
                    &["build"],
                    prebuilt.install.iter().flat_map(|copy| &copy.flag),
                );
            }
            Build::Toolkit(toolkit) => self.check(&["build", "toolkit", "always"], &toolkit.always),
            Build::Cmake(cmake) => self.check(&["build"], &usex_flags(cmake.build_type.iter())),
            Build::Make(make) => {
                self.check(
                    &["build"],
                    make.install.iter().flat_map(|install| &install.flag),
                );
            }
            Build::Meson(_) | Build::Python(_) | Build::Wheel(_) | Build::Inherited => {}
        }
        for group in self.spec.build.option_groups() {
            self.check(&["build"], group.condition.map(|test| &test.flag));
            self.check(&["build"], &usex_flags(group.options.values().copied()));
        }
    }

    fn in_upstream(&mut self) {
        if let Upstream::NvidiaRedist(feed) = &self.spec.upstream {
            self.check(
                &["upstream", "nvidia-redist", "optional"],
                feed.optional.keys(),
            );
        }
    }
}

fn remedy(spec: &Spec, flag: &UseFlag) -> String {
    let mut declared = spec.flags.keys();
    match declared.find(|known| strsim::jaro_winkler(known, flag) > 0.8) {
        Some(known) => format!("did you mean `{known}`?"),
        None => format!("add `{flag}: what it does` under `use`"),
    }
}

/// Lists the flags in calls of `$(usex flag)`. Portage dies on such a call if the flag is not in IUSE.
fn usex_flags<'a>(values: impl Iterator<Item = &'a Expansion>) -> Vec<UseFlag> {
    let calls = values.flat_map(|value| value.split("$(usex ").skip(1));
    let names = calls.filter_map(|call| call.trim_start_matches('!').split([' ', ')']).next());
    names.filter_map(|name| name.parse().ok()).collect()
}

fn is_derived(spec: &Spec, flag: &str) -> bool {
    if FROM_ELSEWHERE.iter().any(|start| flag.starts_with(start)) {
        return true;
    }
    match flag {
        "amd64" | "arm64" | "prefix" => true,
        "test" => !spec.test.is_empty(),
        "jetson" => spec.cuda.jetson,
        _ => spec.build.has_cuda_builds() && names_a_cuda_major(flag),
    }
}

fn names_a_cuda_major(flag: &str) -> bool {
    flag.strip_prefix("cuda")
        .is_some_and(|major| major.parse::<u32>().is_ok())
}
