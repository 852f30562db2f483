//! Each flag that a spec uses must be one that its ebuild has.

use super::text::Expansion;
use super::yaml::Node;
use super::{Build, Dependency, Depends, Problem, Spec, Term, Terms, Upstream, UseChoice};
use crate::gentoo::{Atom, UseFlag};

/// Profiles and eclasses declare the flags that start so.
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
    let mut problems = Vec::new();
    let mut check = |path: &[&str], flags: &mut dyn Iterator<Item = &UseFlag>| {
        for flag in flags.filter(|flag| !spec.flags.contains_key(*flag) && !is_derived(spec, flag))
        {
            let problem = tree
                .nearest(path)
                .problem_with(flag, format!("the flag `{flag}` is not declared"));
            let close = spec
                .flags
                .keys()
                .find(|known| strsim::jaro_winkler(known, flag) > 0.8);
            let declare = || format!("add `{flag}: what it does` under `use`");
            problems.push(
                problem
                    .help(close.map_or_else(declare, |known| format!("did you mean `{known}`?"))),
            );
        }
    };

    let blocks: [(&[&str], &Depends); 5] = [
        (&["rdepend"], &spec.rdepend),
        (&["depend"], &spec.depend),
        (&["bdepend"], &spec.bdepend),
        (&["pdepend"], &spec.pdepend),
        (&["test", "depend"], &spec.test.depend),
    ];
    for (path, Depends { sample, .. }) in blocks {
        let in_atoms = sample
            .leaves()
            .filter_map(Dependency::atom)
            .flat_map(Atom::own_flags);
        check(path, &mut sample.conditions().chain(in_atoms));
    }
    let Terms(required) = &spec.required_use;
    let tested = required
        .leaves()
        .filter_map(Term::plain)
        .map(|test| &test.flag);
    check(&["required-use"], &mut required.conditions().chain(tested));
    check(
        &["restrict"],
        &mut spec
            .restrict
            .iter()
            .flat_map(|Terms(tree)| tree.conditions()),
    );
    check(&["license"], &mut spec.license.conditions());
    check(
        &["distfiles"],
        &mut spec.distfiles.iter().flat_map(|file| &file.flag),
    );
    check(&["cuda"], &mut spec.cuda.flag.iter());
    check(
        &["build"],
        &mut spec
            .build
            .products()
            .iter()
            .flat_map(|products| &products.flag),
    );
    for suite in spec.suites() {
        check(
            &["test", suite.framework.key()],
            &mut suite.flag.into_iter(),
        );
    }
    for choice in &spec.test.use_sets {
        if let UseChoice::Listed(changes) = choice {
            check(
                &["test", "use-sets"],
                &mut changes.iter().map(|change| &change.flag),
            );
        }
    }
    match &spec.build {
        Build::Prebuilt(prebuilt) => check(
            &["build"],
            &mut prebuilt.install.iter().flat_map(|copy| &copy.flag),
        ),
        Build::Toolkit(toolkit) => {
            check(&["build", "toolkit", "always"], &mut toolkit.always.iter());
        }
        Build::Cmake(cmake) => check(&["build"], &mut usex_flags(cmake.build_type.iter()).iter()),
        Build::Make(make) => check(
            &["build"],
            &mut make.install.iter().flat_map(|install| &install.flag),
        ),
        Build::Meson(_) | Build::Python(_) | Build::Inherited => {}
    }
    for group in spec.build.option_groups() {
        check(
            &["build"],
            &mut group.condition.into_iter().map(|test| &test.flag),
        );
        check(
            &["build"],
            &mut usex_flags(group.options.values().copied()).iter(),
        );
    }
    if let Upstream::NvidiaRedist(feed) = &spec.upstream {
        check(
            &["upstream", "nvidia-redist", "optional"],
            &mut feed.optional.keys(),
        );
    }
    problems
}

/// Portage dies on a `$(usex flag)` whose flag is not in IUSE.
fn usex_flags<'a>(values: impl Iterator<Item = &'a Expansion>) -> Vec<UseFlag> {
    let calls = values.flat_map(|value| value.split("$(usex ").skip(1));
    calls
        .filter_map(|call| {
            call.trim_start_matches('!')
                .split([' ', ')'])
                .next()?
                .parse()
                .ok()
        })
        .collect()
}

fn is_derived(spec: &Spec, flag: &str) -> bool {
    match flag {
        "amd64" | "arm64" | "prefix" => true,
        _ if FROM_ELSEWHERE.iter().any(|start| flag.starts_with(start)) => true,
        "test" => !spec.test.is_empty(),
        "jetson" => spec.cuda.jetson,
        _ => {
            spec.build.has_cuda_builds()
                && flag
                    .strip_prefix("cuda")
                    .is_some_and(|major| major.parse::<u32>().is_ok())
        }
    }
}
