//! The rules that span several keys of one spec.

use super::text::Expansion;
use super::yaml::Node;
use super::{
    Build, Dependency, Depends, Framework, Problem, Problems, Spec, Term, Terms, Upstream,
    UseChoice,
};
use crate::gentoo::{Atom, UseFlag};

/// The dynamic loader reads these.
const LOADER_VARIABLES: [&str; 3] = ["LD_LIBRARY_PATH", "LD_RUN_PATH", "LD_PRELOAD"];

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

pub fn validate(spec: &Spec, tree: &Node) -> Problems {
    let mut problems = undeclared_flags(spec, tree);
    let mut require = |holds: bool, path: &[&str], message: &str, help: &str| {
        if !holds {
            problems.push(tree.nearest(path).problem(message).help(help));
        }
    };

    let short = spec.description.to_string().chars().count() <= 80;
    require(
        short,
        &["description"],
        "the description is too long",
        "Gentoo allows 80 characters",
    );
    require(
        !spec.homepage.is_empty(),
        &["homepage"],
        "there is no homepage",
        "give at least one URL",
    );
    require(
        !spec.license.0.is_empty(),
        &["license"],
        "there is no licence",
        "name one, such as MIT",
    );

    let tags = match &spec.upstream {
        Upstream::NvidiaRedist(feed) => {
            let one_kind = feed.component.is_some() == feed.components.is_empty();
            let help = "give `component` for a library, or `components` for a toolkit";
            require(
                one_kind,
                &["upstream", "nvidia-redist"],
                "it is not clear what to take from the feed",
                help,
            );
            None
        }
        Upstream::Github(feed) => Some(("github", &feed.tag)),
        Upstream::Git(feed) => Some(("git", &feed.tag)),
        Upstream::Page(_) => None,
    };
    if let Some((feed, tags)) = tags {
        let holds = |tag: &str| tag.matches('$').count() == 1 && tag.contains("${PV}");
        let valid = !tags.is_empty() && tags.iter().all(|tag| holds(tag));
        require(
            valid,
            &["upstream", feed, "tag"],
            "a tag needs ${PV} once, and no other variable",
            "write it like v${PV}",
        );
    }

    for (name, hook) in spec.phases.iter().filter(|(name, _)| name.is_helper()) {
        require(
            hook.replace.is_some(),
            &["phases", name.as_str()],
            "this is no phase, so there is nothing to add to",
            "give the helper function's whole text",
        );
    }
    for (name, path) in &spec.cuda.env {
        let reaches_loader = LOADER_VARIABLES.contains(&&**name);
        let message = match path.split('/').any(|part| part == "stubs") {
            true => {
                "stubs must never be on a run-time search path: a stub fails with CUDA error 34"
            }
            false => "env.sh manages this variable itself",
        };
        require(
            !reaches_loader,
            &["cuda", "env", name],
            message,
            "remove it",
        );
    }
    for suite in spec.suites() {
        let path = match suite.framework {
            Framework::Ctest => vec!["test", suite.framework.key(), "skip"],
            _ => vec!["test", suite.framework.key(), suite.name, "skip"],
        };
        if suite.framework == Framework::Command {
            let unnamed = suite.skips.iter().all(|skip| skip.tests.is_empty());
            require(
                unnamed,
                &path,
                "a command's rule skips that command",
                "remove `tests`",
            );
        } else {
            let named = suite.skips.iter().all(|skip| !skip.tests.is_empty());
            require(
                named,
                &path,
                "a rule here names no test",
                "list them under `tests`",
            );
        }
    }
    Problems(problems)
}

fn undeclared_flags(spec: &Spec, tree: &Node) -> Vec<Problem> {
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
        Build::Cmake(cmake) => {
            check(
                &["build"],
                &mut usex_flags(cmake.options.values().chain(&cmake.build_type)).iter(),
            );
        }
        Build::Make(make) => check(&["build"], &mut usex_flags(make.variables.values()).iter()),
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
