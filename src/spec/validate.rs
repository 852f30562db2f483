//! The rules that involve several keys of one spec.

use super::declared_flags::undeclared_flags;
use super::package::Keyword;
use super::yaml::Node;
use super::{Build, Framework, Problem, Problems, Spec, Upstream};
use crate::gentoo::PackageName;

/// The variables that set where libraries are found at run time, or that load libraries.
const LOADER_VARIABLES: [&str; 3] = ["LD_LIBRARY_PATH", "LD_RUN_PATH", "LD_PRELOAD"];

/// The categories whose packages have neither a homepage nor a licence.
const ABSTRACT_CATEGORIES: [&str; 3] = ["acct-group", "acct-user", "virtual"];

pub fn validate(name: &PackageName, spec: &Spec, tree: &Node) -> Problems {
    let mut validation = Validation {
        spec,
        tree,
        problems: undeclared_flags(spec, tree),
    };
    validation.check_metadata(name);
    validation.check_sources();
    validation.check_build();
    validation.check_upstream();
    validation.check_platforms();
    validation.check_helpers();
    validation.check_environment();
    validation.check_skips();
    Problems(validation.problems)
}

struct Validation<'a> {
    spec: &'a Spec,
    tree: &'a Node,
    problems: Vec<Problem>,
}

impl Validation<'_> {
    fn refuse(&mut self, keys: &[&str], message: &str, help: &str) {
        self.problems
            .push(self.tree.nearest(keys).problem(message).help(help));
    }

    fn check_metadata(&mut self, name: &PackageName) {
        if self.spec.description.to_string().chars().count() > 80 {
            self.refuse(
                &["description"],
                "the description is too long",
                "Gentoo allows 80 characters",
            );
        }
        if ABSTRACT_CATEGORIES.contains(&name.category()) {
            return;
        }
        if self.spec.homepage.is_empty() {
            self.refuse(
                &["homepage"],
                "the spec has no `homepage`",
                "give at least one URL",
            );
        }
        if self.spec.license.0.is_empty() {
            self.refuse(
                &["license"],
                "the spec has no `license`",
                "name a licence, such as MIT",
            );
        }
    }

    fn check_sources(&mut self) {
        let spec = self.spec;
        if spec.build.is_binary() && spec.upstream.is_absent() {
            self.refuse(
                &["build"],
                "this kind of build needs archives, but the spec has no `upstream`",
                "add `upstream`, or leave `build` out",
            );
        }
        let takes_wheels = spec.upstream.pypi().is_some_and(|feed| feed.wheels);
        if takes_wheels && !spec.build.is_wheel() {
            self.refuse(
                &["upstream", "pypi", "wheels"],
                "only the build `wheel` can install wheels",
                "write `build: wheel`, or remove this key to take the sdist",
            );
        } else if spec.build.is_wheel() && !takes_wheels {
            self.refuse(
                &["build"],
                "this kind of build needs wheels",
                "write `upstream: {pypi: {name: NAME, wheels: true}}`",
            );
        }
        let can_be_cloned = spec.upstream.repository().is_some() && !spec.build.is_binary();
        if spec.live && !can_be_cloned {
            self.refuse(
                &["live"],
                "the live ebuild has no source to clone",
                "a live ebuild needs a `github` or `git` upstream, and a build from source",
            );
        }
    }

    fn check_build(&mut self) {
        match &self.spec.build {
            Build::Toolkit(_) if !self.spec.distfiles.is_empty() => self.refuse(
                &["distfiles"],
                "a CUDA toolkit cannot have `distfiles`, because it is made only of its feed's components",
                "put the file in a package of its own",
            ),
            Build::Make(make) => {
                let mut installs = make.install.iter();
                if installs.any(|install| install.files.is_empty() != install.to.is_none()) {
                    self.refuse(
                        &["build", "make", "install"],
                        "an entry of `install` has only one of `files` and `to`",
                        "give both or neither; `programs`, `libraries` and `headers` need no `to`, because they go to Gentoo's usual folders",
                    );
                }
            }
            build if let Some([]) = build.pythons() => self.refuse(
                &[
                    "build",
                    if build.is_wheel() { "wheel" } else { "python" },
                    "versions",
                ],
                "`versions` has no version of Python",
                "name a version, or leave the key out",
            ),
            _ => {}
        }
    }

    fn check_upstream(&mut self) {
        match &self.spec.upstream {
            Upstream::NvidiaRedist(feed) => {
                let is_library = feed.component.is_some();
                let is_toolkit = !feed.components.is_empty();
                if is_library == is_toolkit {
                    self.refuse(
                        &["upstream", "nvidia-redist"],
                        "the feed needs exactly one of `component` and `components`",
                        "give `component` for a library, or `components` for a toolkit",
                    );
                }
            }
            Upstream::Github(feed) if feed.tag.is_empty() => self.refuse_no_pattern("github"),
            Upstream::Git(feed) if feed.tag.is_empty() => self.refuse_no_pattern("git"),
            _ => {}
        }
    }

    fn check_platforms(&mut self) {
        let spec = self.spec;
        let [feed, key] = match spec.upstream {
            Upstream::Page(_) => ["page", "files"],
            _ => ["github", "assets"],
        };
        let named = spec.upstream.named_platforms();
        if named.contains(&None) && named.len() > 1 {
            self.refuse(
                &["upstream", feed, key],
                "`all` is for every platform, but some platforms also have a file of their own",
                "give one file for all platforms, or one file for each platform",
            );
        }
        if named.is_empty() || named.contains(&None) {
            return;
        }
        for arch in spec.keywords.iter().flatten().filter_map(Keyword::arch) {
            if named.iter().flatten().all(|it| it.arch() != arch) {
                self.refuse(
                    &["keywords"],
                    &format!("`{key}` has no file for {arch}"),
                    &format!(
                        "add a file, or remove the keyword. If one file serves every platform, write it right after `{key}:`"
                    ),
                );
            }
        }
    }

    fn refuse_no_pattern(&mut self, feed: &str) {
        self.refuse(
            &["upstream", feed, "tag"],
            "`tag` has no pattern",
            "write a pattern such as v${PV}",
        );
    }

    fn check_helpers(&mut self) {
        for (name, hook) in &self.spec.phases {
            if name.is_helper() && hook.replace.is_none() {
                self.refuse(
                    &["phases", name.as_str()],
                    &format!("`{name}` is not a phase, so `before`, `after` and `sandbox` have nothing to add to"),
                    "give the complete text of the helper function",
                );
            }
        }
    }

    fn check_environment(&mut self) {
        for (name, path) in &self.spec.cuda.env {
            if !LOADER_VARIABLES.contains(&name.as_str()) {
                continue;
            }
            let message = if path.split('/').any(|part| part == "stubs") {
                "stubs must never be on a run-time search path: a stub library fails with CUDA error 34"
            } else {
                "env.sh manages this variable itself"
            };
            self.refuse(&["cuda", "env", name], message, "remove the variable");
        }
    }

    fn check_skips(&mut self) {
        for suite in self.spec.suites() {
            let keys = match suite.framework {
                Framework::Ctest => vec!["test", suite.framework.key(), "skip"],
                _ => vec!["test", suite.framework.key(), suite.name, "skip"],
            };
            let mut skips = suite.skips.iter();
            if suite.framework == Framework::Command {
                if skips.any(|skip| !skip.tests.is_empty()) {
                    self.refuse(
                        &keys,
                        "a command's skip rule cannot name tests, because it skips the command itself",
                        "remove `tests`",
                    );
                }
            } else if skips.any(|skip| skip.tests.is_empty()) {
                self.refuse(
                    &keys,
                    "a skip rule of this suite names no test",
                    "list the tests to skip under `tests`",
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::sample::{BINARY, Draft, SOURCE};

    #[test]
    fn keys_that_contradict_each_other_are_refused_with_the_reason() {
        for (start, rest, reason) in [
            ("", "build: {prebuilt: }", "needs archives"),
            (BINARY, "live: true", "no source to clone"),
            (
                "",
                "upstream: {nvidia-redist: {product: x}}",
                "needs exactly one of",
            ),
            (
                SOURCE,
                "cuda: {env: {LD_PRELOAD: lib}}",
                "manages this variable",
            ),
            (
                SOURCE,
                "cuda: {env: {LD_LIBRARY_PATH: lib/stubs}}",
                "CUDA error 34",
            ),
            (SOURCE, "rdepend: doc? ( a/b )", "add `doc: what it does`"),
            (
                SOURCE,
                "use: {python: Bindings}\nrequired-use: pyhton",
                "did you mean `python`?",
            ),
            (
                SOURCE,
                "rdepend: cuda12? ( a/b )",
                "`cuda12` is not declared",
            ),
        ] {
            let draft = Draft::default().with("demo", &format!("{start}{rest}"), "");
            let problems = draft.try_load().err().expect(rest).to_string();
            assert!(problems.contains(reason), "{problems}");
        }
    }
}
