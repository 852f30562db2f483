//! The command line that repeats one cell.

use std::fmt::Display;
use std::path::Path;

use itertools::Itertools;

use super::job::Job;
use super::setup::RunOptions;
use crate::cuda::Sm;
use crate::gentoo::FlagTest;
use crate::plan::Package;
use crate::sys::child::shell_line;

struct CommandLine(Vec<String>);

impl CommandLine {
    /// Adds the option once for each value. With no values, the option is left out.
    fn option(&mut self, name: &str, values: impl IntoIterator<Item = impl Display>) {
        self.0
            .extend(values.into_iter().map(|value| format!("--{name}={value}")));
    }

    fn switch(&mut self, name: &str, is_on: bool) {
        self.0.extend(is_on.then(|| format!("--{name}")));
    }
}

pub fn command(job: &Job) -> String {
    let Job {
        cell,
        build,
        setup,
        options,
        ..
    } = job;
    let tested_on = cell.gpu.filter(|_| !options.build_only);
    let built_for = cell.gpu.filter(|_| options.build_only);
    let timeout = Some(options.timeout).filter(|it| *it != RunOptions::DEFAULT_TIMEOUT);
    // The command uses digests, because the names will later point to newer images.
    let choice = setup.choice().unwrap_or_default();
    let [image, tree] = [choice.image, choice.tree].map(|it| it.and_then(|it| it.by_digest));

    let mut line = CommandLine(vec!["nvoverlay".to_owned(), "test".to_owned()]);
    if job.update.is_some() {
        // `test` runs the update test after it has built the new version and its consumers.
        line.option("changed-since", [&options.published]);
        line.option("with", [build.target.atom()]);
        line.option("cuda", &cell.cuda);
    } else {
        line.0.push(build.target.as_argument());
        line.option("cuda", &cell.cuda);
        line.option("use", chosen_flags(&build.target));
        line.option("with", build.dependencies.iter().map(Package::atom));
    }
    line.option("gpu", tested_on.map(Sm::number));
    line.option("engine", setup.engine);
    line.option("image", [image.as_ref().unwrap_or(&setup.image)]);
    line.option("tree-image", tree.as_ref().or(setup.tree_image.as_ref()));
    line.option("tree", setup.tree.as_deref().map(Path::display));
    line.option("driver-dir", setup.driver_dir.as_deref().map(Path::display));
    line.option("accept-license", &setup.accept_licenses);
    line.option("env", options.env.keys());
    line.option("filter", &options.filters);
    line.option("sm", options.rules_sm.or(built_for));
    line.option("seed", [options.seed]);
    line.option("timeout", timeout);
    line.switch("build-only", options.build_only);
    line.switch("no-binhost", !setup.binary_host);
    line.switch("debug", options.debug);
    line.switch("run-skipped", options.run_skipped);
    shell_line(line.0)
}

/// Returns the value for `--use`. The flag `test` is left out, because it is on in every cell.
fn chosen_flags(target: &Package) -> Option<String> {
    let chosen = target.flags.iter().filter(|test| !test.flag.is_test());
    Some(chosen.map(FlagTest::as_setting).join(" ")).filter(|flags| !flags.is_empty())
}
