//! The files of the overlay that belong to no package: metadata, profiles and eclasses.

use std::collections::BTreeSet;

use super::{Templates, inherited, own_packages};
use crate::resolve::Ebuild;
use crate::spec::{Files, Maintainer, Problem, Project};

/// The script that checks on a user's machine whether a package can run there.
const FIT: &str = include_str!("../../stack/fit.py");

/// Returns a package's entries for `package.mask`. Consecutive versions with the same reason share one entry.
pub fn masks(ebuilds: &[Ebuild<'_>]) -> Vec<String> {
    let entry = |alike: &[Ebuild<'_>]| {
        let reason = alike[0].spec.mask.as_ref()?;
        let comments = reason.lines().map(|line| match line {
            "" => "#\n".to_owned(),
            line => format!("# {line}\n"),
        });
        let atoms = alike
            .iter()
            .map(|ebuild| format!("~{}-{}\n", ebuild.name(), ebuild.release.version));
        Some(comments.chain(atoms).collect())
    };
    let groups = ebuilds.chunk_by(|a, b| a.spec.mask == b.spec.mask);
    groups.filter_map(entry).collect()
}

fn categories(packages: &Files, project: &Project) -> String {
    let ebuilds = packages.keys().filter(|path| path.ends_with(".ebuild"));
    let mut names = BTreeSet::from_iter(ebuilds.filter_map(|path| path.split('/').next()));
    // pkgcheck warns about a folder in the overlay's root that is not a category. An empty category does no harm.
    if project.settings.adopted {
        names.insert("specs");
        names.extend((!project.templates.is_empty()).then_some("templates"));
    }
    names.iter().map(|name| format!("{name}\n")).collect()
}

fn moves(project: &Project) -> Result<String, Problem> {
    let mut lines = String::new();
    for (name, package) in &project.packages {
        for old in &package.base.moved_from {
            if project.packages.contains_key(old) {
                let problem = Problem::in_file(
                    format!("specs/{name}"),
                    format!("{name} has moved from {old}, which still has a spec"),
                );
                return Err(
                    problem.help("Portage would rename the package with the old name too; give that package another name")
                );
            }
            lines += &format!("move {old} {name}\n");
        }
    }
    Ok(lines)
}

pub fn complete(
    tree: &mut Files,
    project: &Project,
    templates: &Templates<'_>,
    masks: &[String],
    other_files: Files,
) -> Result<(), Problem> {
    tree.extend(own_packages::live(project, templates)?);
    tree.extend(other_files);
    tree.extend(eclasses(tree, project, templates));
    if tree.contains_key("eclass/gpu-test.eclass") {
        tree.extend(own_packages::runner(project, templates)?);
    }
    if tree.contains_key("eclass/nvidia-prebuilt.eclass") {
        tree.insert("eclass/nvidia-prebuilt-fit.py".to_owned(), FIT.into());
    }
    let categories = categories(tree, project);
    if !project.settings.adopted {
        tree.extend(identity(project, templates)?);
    }
    tree.extend(profiles(project, categories, masks)?);
    add_verbatim_files(tree, project)
}

/// Returns the built-in and the project's eclasses that are inherited by the ebuilds in `tree`, or by the ebuilds and
/// eclasses in `specs/files`.
fn eclasses(tree: &Files, project: &Project, templates: &Templates<'_>) -> Files {
    let all = tree.iter().chain(&project.files);
    let scripts = all.filter(|(path, _)| path.ends_with(".ebuild") || path.ends_with(".eclass"));
    let texts = scripts.map(|(_, text)| text.as_slice());
    let mut files = Files::new();
    for (name, text) in inherited(texts, |name| templates.eclass(name).map(str::as_bytes)) {
        files.insert(format!("eclass/{name}.eclass"), signed(text, project));
    }
    files
}

/// Renders the files that make a folder an overlay. An adopted overlay already has these files.
fn identity(project: &Project, templates: &Templates<'_>) -> Result<Files, Problem> {
    let settings = &project.settings;
    let mut files = Files::new();
    for name in ["layout.conf", "pkgcheck.conf"] {
        files.insert(
            format!("metadata/{name}"),
            templates.render(name, settings)?,
        );
    }
    files.insert(
        "profiles/repo_name".to_owned(),
        format!("{}\n", settings.name).into_bytes(),
    );
    files.insert("profiles/eapi".to_owned(), b"8\n".to_vec());
    Ok(files)
}

fn profiles(project: &Project, categories: String, masks: &[String]) -> Result<Files, Problem> {
    // An adopted overlay's profiles may use an EAPI before 8, where this file must be named after a quarter of a year.
    let updates = if project.settings.adopted {
        "1Q-0001"
    } else {
        "nvoverlay"
    };
    let mut files = Files::new();
    files.insert("profiles/categories".to_owned(), categories.into_bytes());
    files.insert(
        "profiles/package.mask".to_owned(),
        masks.join("\n").into_bytes(),
    );
    files.insert(
        format!("profiles/updates/{updates}"),
        moves(project)?.into_bytes(),
    );
    files.retain(|_, text| !text.is_empty());
    Ok(files)
}

fn add_verbatim_files(tree: &mut Files, project: &Project) -> Result<(), Problem> {
    for (path, bytes) in &project.files {
        if tree.insert(path.clone(), bytes.clone()).is_some() {
            let problem = Problem::in_file(
                format!("specs/files/{path}"),
                "nvoverlay writes this file of the overlay itself",
            );
            return Err(
                problem.help("remove this file, and change the spec or template that the generated file comes from")
            );
        }
    }
    Ok(())
}

/// Adds the project's copyright line and maintainers to an eclass, unless the eclass already names its own.
fn signed(eclass: &[u8], project: &Project) -> Vec<u8> {
    let mut text = String::from_utf8_lossy(eclass).into_owned();
    if !project.maintainers.is_empty() {
        let line = |maintainer: &Maintainer| match &maintainer.name {
            Some(name) => format!("# {name} <{}>\n", maintainer.email),
            None => format!("# {}\n", maintainer.email),
        };
        let lines: String = project.maintainers.iter().map(line).collect();
        text = text.replacen("# maintainer-needed@gentoo.org\n", &lines, 1);
    }
    if let Some(holder) = &project.settings.copyright
        && !text.starts_with("# Copyright ")
    {
        text.insert_str(0, &format!("# Copyright {holder}\n"));
    }
    text.into_bytes()
}
