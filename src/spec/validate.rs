//! The rules that span several keys of one spec.

use super::declared_flags::undeclared_flags;
use super::yaml::Node;
use super::{Build, Framework, Problems, Spec, Upstream};
use crate::gentoo::PackageName;

/// The dynamic loader reads these.
const LOADER_VARIABLES: [&str; 3] = ["LD_LIBRARY_PATH", "LD_RUN_PATH", "LD_PRELOAD"];

/// Their packages have neither a homepage nor a licence.
const ABSTRACT_CATEGORIES: [&str; 3] = ["acct-group", "acct-user", "virtual"];

pub fn validate(name: &PackageName, spec: &Spec, tree: &Node) -> Problems {
    let mut problems = undeclared_flags(spec, tree);
    let mut require = |holds: bool, path: &[&str], message: &str, help: &str| {
        if !holds {
            problems.push(tree.nearest(path).problem(message).help(help));
        }
    };

    let is_abstract = ABSTRACT_CATEGORIES.contains(&name.category());
    let short = spec.description.to_string().chars().count() <= 80;
    require(
        short,
        &["description"],
        "the description is too long",
        "Gentoo allows 80 characters",
    );
    require(
        !spec.homepage.is_empty() || is_abstract,
        &["homepage"],
        "there is no homepage",
        "give at least one URL",
    );
    require(
        !spec.license.0.is_empty() || is_abstract,
        &["license"],
        "there is no licence",
        "name one, such as MIT",
    );

    require(
        !spec.build.is_binary() || !spec.upstream.is_absent(),
        &["build"],
        "this kind of build needs archives, and there is no upstream",
        "add `upstream`, or leave `build` out",
    );
    require(
        !spec.live || spec.upstream.repository().is_some() && !spec.build.is_binary(),
        &["live"],
        "there is no source to clone",
        "a live ebuild needs a `github` or `git` upstream, and a build from source",
    );
    require(
        spec.distfiles.is_empty() || !matches!(spec.build, Build::Toolkit(_)),
        &["distfiles"],
        "a toolkit is made of its feed's components alone",
        "put the file in a package of its own",
    );
    if let Build::Make(make) = &spec.build {
        require(
            make.install
                .iter()
                .all(|install| install.files.is_empty() == install.to.is_none()),
            &["build", "make", "install"],
            "`files` and `to` go together",
            "give both; programs, libraries and headers go where Gentoo has them",
        );
    }
    if let Build::Python(python) = &spec.build {
        require(
            !python.versions.is_empty(),
            &["build", "python", "versions"],
            "there is no version of Python",
            "name one, or leave the key out",
        );
    }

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
        Upstream::Page(_) | Upstream::Absent => None,
    };
    if let Some((feed, tags)) = tags {
        require(
            !tags.is_empty(),
            &["upstream", feed, "tag"],
            "there is no pattern here",
            "write one like v${PV}",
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
        let reaches_loader = LOADER_VARIABLES.contains(&name.as_str());
        let message = if path.split('/').any(|part| part == "stubs") {
            "stubs must never be on a run-time search path: a stub fails with CUDA error 34"
        } else {
            "env.sh manages this variable itself"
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
