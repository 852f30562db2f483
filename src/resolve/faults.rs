//! Finds the places where a spec and its lock do not fit together, although each of them is valid.

use std::collections::BTreeSet;

use itertools::join;

use super::Ebuild;
use super::archives::platforms;
use crate::cuda::{Compat, Platform};
use crate::gentoo::{Arch, Atom, DepTree};
use crate::lock::Lock;
use crate::python::{Wheel, version_in};
use crate::spec::{Build, Problem, Settings, Upstream};

pub(super) fn find(ebuild: &Ebuild<'_>, settings: &Settings) -> Vec<Problem> {
    let platforms = &platforms(&ebuild.archives, settings);
    let single = [
        other_kind(ebuild)
            .or_else(|| no_wheel(ebuild))
            .or_else(|| no_source(ebuild)),
        no_address(ebuild),
        missing_digest(ebuild, settings),
        no_jetson_archive(ebuild, settings, platforms),
        no_toolkit(ebuild, settings).or_else(|| unknown_majors(ebuild)),
        unknown_release(ebuild),
        too_many_archives(ebuild, platforms),
    ];
    let mut faults = Vec::from_iter(single.into_iter().flatten());
    faults.extend(open_questions(ebuild));
    faults.extend(missing_patches(ebuild));
    faults.extend(missing_cuda_flags(ebuild));
    faults
}

impl Ebuild<'_> {
    /// Makes a problem with this version. The problem points at `word`, below the keys in `path`.
    pub fn problem(&self, path: &[&str], word: &str, message: impl std::fmt::Display) -> Problem {
        self.file
            .problem(&self.release.version, path, word, message)
    }

    fn how_to_lock(&self) -> String {
        format!(
            "run `nvoverlay bump {} --to {}`",
            self.name(),
            self.release.version
        )
    }
}

fn no_source(ebuild: &Ebuild<'_>) -> Option<Problem> {
    let message = match ebuild.spec.upstream {
        _ if ebuild.is_live() => return None,
        Upstream::Git(_) if ebuild.release.commit.is_none() => {
            "no commit is locked for this version"
        }
        Upstream::Git(_) | Upstream::Absent => return None,
        _ if ebuild.archives.is_empty() => {
            "no archive is locked for the overlay's CPU architectures and CUDA major versions"
        }
        _ => return None,
    };
    Some(
        ebuild
            .problem(&["upstream"], "", message)
            .help(ebuild.how_to_lock()),
    )
}

/// Reports a spec that has changed from a project's sdist to its wheels, or back, while the lock has not.
fn other_kind(ebuild: &Ebuild<'_>) -> Option<Problem> {
    let takes_wheels = ebuild.spec.upstream.pypi()?.wheels;
    let files = ebuild.release.files.iter();
    let indexed = files.filter(|file| file.url.is_none());
    let kinds = BTreeSet::from_iter(indexed.map(|file| file.role.python.is_some()));
    let message = match takes_wheels {
        true => "the spec takes wheels, and the lock has an sdist",
        false => "the spec takes an sdist, and the lock has wheels",
    };
    let help = format!("run `nvoverlay bump {} --revbump`", ebuild.name());
    (kinds == [!takes_wheels].into()).then(|| ebuild.problem(&["upstream"], "", message).help(help))
}

fn no_wheel(ebuild: &Ebuild<'_>) -> Option<Problem> {
    let python = ebuild.python.as_ref()?;
    let has_none = python.targets.is_empty()
        && python.questions.is_empty()
        && !ebuild.release.requires.is_empty();
    let message = "no locked wheel is for any of the build's versions of Python";
    let help = format!("change `versions`, or {}", ebuild.how_to_lock());
    has_none.then(|| ebuild.problem(&["build"], "", message).help(help))
}

/// Reports a locked file that the ebuild could not download. An ebuild finds a file in Python's package index by its
/// name, and any other file by its URL.
fn no_address(ebuild: &Ebuild<'_>) -> Option<Problem> {
    let feed = ebuild.spec.upstream.pypi();
    let mut files = ebuild.archives.iter().map(|archive| archive.file);
    let stray = files.find(|file| {
        let is_named_well = file.role.python.is_none() || Wheel::parse(&file.name).is_some();
        let is_of_another = feed.is_some_and(|it| version_in(&file.name, &it.name).is_none());
        file.url.is_some() == feed.is_some() || is_of_another || !is_named_well
    })?;
    let message = format!("the locked file {} is not from this upstream", stray.name);
    let help = format!(
        "remove {}, and run `nvoverlay bump` again",
        Lock::path(ebuild.file.lock_owner())
    );
    Some(ebuild.problem(&["upstream"], "", message).help(help))
}

fn open_questions(ebuild: &Ebuild<'_>) -> Vec<Problem> {
    let questions = ebuild.python.iter().flat_map(|it| &it.questions);
    let problems = questions.map(|it| ebuild.problem(&["python"], "", it));
    problems.collect()
}

fn missing_digest(ebuild: &Ebuild<'_>, settings: &Settings) -> Option<Problem> {
    ebuild.sources().find_map(|archive| {
        let file = archive.file;
        let hash = settings
            .hashes
            .iter()
            .find(|hash| !file.digests.contains_key(hash))?;
        let message = format!("the lock has no {hash} digest of {}", file.name);
        Some(
            ebuild
                .problem(&["upstream"], "", message)
                .help(ebuild.how_to_lock()),
        )
    })
}

fn no_jetson_archive(
    ebuild: &Ebuild<'_>,
    settings: &Settings,
    platforms: &BTreeSet<Platform>,
) -> Option<Problem> {
    let is_wanted = ebuild.spec.cuda.jetson && settings.arches.contains(&Arch::Arm64);
    if !is_wanted || platforms.contains(&Platform::Jetson) {
        return None;
    }
    let help = format!(
        "{}; if upstream has no Jetson archive, remove `jetson`",
        ebuild.how_to_lock()
    );
    Some(
        ebuild
            .problem(&["cuda"], "jetson", "no Jetson archive is locked")
            .help(help),
    )
}

fn no_toolkit(ebuild: &Ebuild<'_>, settings: &Settings) -> Option<Problem> {
    let declared = &ebuild.spec.cuda.majors;
    let available = &settings.cuda.majors;
    if declared.is_empty() || declared.iter().any(|major| available.contains(major)) {
        return None;
    }
    let problem = ebuild.problem(
        &["cuda", "majors"],
        "",
        "none of these CUDA major versions has a toolkit",
    );
    Some(problem.help(format!(
        "overlay.yaml has toolkits for: {}",
        join(available, ", ")
    )))
}

fn unknown_majors(ebuild: &Ebuild<'_>) -> Option<Problem> {
    let has_builds = ebuild.spec.build.has_cuda_builds() && !ebuild.archives.is_empty();
    if !has_builds || !ebuild.cuda_majors.all().is_empty() {
        return None;
    }
    let message = "the feed does not say which CUDA major versions its archives are for";
    let help =
        "list them under `cuda: majors:`, or give `install` if the package is not a CUDA library";
    Some(ebuild.problem(&["build"], "", message).help(help))
}

fn unknown_release(ebuild: &Ebuild<'_>) -> Option<Problem> {
    if !matches!(ebuild.spec.build, Build::Toolkit(_)) || ebuild.support.is_some() {
        return None;
    }
    let message = Compat::unknown(&ebuild.release.version);
    let help = "add its drivers, compilers and GPU architectures to specs/compat.yaml";
    Some(ebuild.problem(&["build"], "", message).help(help))
}

fn too_many_archives(ebuild: &Ebuild<'_>, platforms: &BTreeSet<Platform>) -> Option<Problem> {
    let copies = matches!(&ebuild.spec.build, Build::Prebuilt(plain) if !plain.install.is_empty());
    let has_several = |platform: &Platform| {
        let served = ebuild.archives.iter().map(|it| it.file.role.platform);
        served
            .filter(|it| it.is_none_or(|it| it == *platform))
            .count()
            > 1
    };
    if !copies || !platforms.iter().any(has_several) {
        return None;
    }
    let message = "`install` takes one archive for each platform, but a platform has several";
    let help = "choose one archive with `cuda: majors:`, or remove `install` to get a build for each CUDA major version";
    Some(ebuild.problem(&["build"], "install", message).help(help))
}

fn missing_patches(ebuild: &Ebuild<'_>) -> Vec<Problem> {
    let mut faults = Vec::new();
    for patch in &ebuild.spec.patches {
        let file = patch.expand(ebuild.name(), &ebuild.release.version);
        if !ebuild.file.files.contains_key(&file) {
            let problem = ebuild.problem(&["patches"], patch, format!("there is no patch {file}"));
            faults.push(problem.help(format!("put it in specs/{}/files", ebuild.name())));
        }
    }
    faults
}

fn missing_cuda_flags(ebuild: &Ebuild<'_>) -> Vec<Problem> {
    let conditions = ebuild
        .dependencies()
        .into_iter()
        .flat_map(DepTree::conditions);
    let mut used = BTreeSet::from_iter(conditions.chain(ebuild.atoms().flat_map(Atom::own_flags)));
    used.retain(|flag| flag.starts_with("cuda") && !ebuild.flags.contains_key(*flag));
    let problems = used.into_iter().map(|flag| {
        let problem = ebuild.problem(&[], flag, format!("this version has no flag {flag}"));
        problem.help("move the dependency into an override for the versions that have the flag")
    });
    problems.collect()
}
