//! What the overlay has beside its packages: metadata, profiles, eclasses.

use std::collections::BTreeSet;

use super::{Templates, Tree, inherited, own_packages};
use crate::resolve::Ebuild;
use crate::spec::{Problem, Project};

/// A package's entries for `package.mask`.
pub fn masks(ebuilds: &[Ebuild<'_>]) -> Vec<String> {
    let entry = |ebuild: &Ebuild<'_>| {
        Some(format!(
            "# {}\n~{}-{}\n",
            ebuild.spec.mask.as_ref()?,
            ebuild.name(),
            ebuild.release.version
        ))
    };
    ebuilds.iter().filter_map(entry).collect()
}

pub fn complete(
    tree: &mut Tree,
    project: &Project,
    templates: &Templates<'_>,
    masks: &[String],
    other_files: Tree,
) -> Result<(), Problem> {
    let settings = &project.settings;
    tree.extend(own_packages::live(project, templates)?);
    let eclass = |name: &str| templates.eclass(name).map(str::as_bytes);
    let ebuilds = tree
        .iter()
        .filter(|(path, _)| path.ends_with(".ebuild"))
        .map(|(_, text)| text.as_slice());
    let eclasses = inherited(ebuilds, eclass);
    tree.extend(
        eclasses
            .into_iter()
            .map(|(name, text)| (format!("eclass/{name}.eclass"), text.to_vec())),
    );

    if tree.contains_key("eclass/gpu-test.eclass") {
        tree.extend(own_packages::runner(project, templates)?);
    }

    let folders = tree.keys().filter_map(|path| path.split('/').next());
    let categories: BTreeSet<_> = folders.filter(|folder| *folder != "eclass").collect();
    let categories: String = categories
        .iter()
        .map(|category| format!("{category}\n"))
        .collect();
    for name in ["layout.conf", "pkgcheck.conf"] {
        tree.insert(
            format!("metadata/{name}"),
            templates.render(name, settings)?,
        );
    }
    let profiles = [
        ("repo_name", format!("{}\n", settings.name)),
        ("eapi", "8\n".to_owned()),
        ("categories", categories),
        ("package.mask", masks.join("\n")),
    ];
    for (name, text) in profiles.into_iter().filter(|(_, text)| !text.is_empty()) {
        tree.insert(format!("profiles/{name}"), text.into_bytes());
    }

    tree.extend(other_files);
    for (path, bytes) in &project.files {
        if tree.insert(path.clone(), bytes.clone()).is_some() {
            let problem = Problem::in_file(
                format!("specs/files/{path}"),
                "nvoverlay writes this file of the overlay itself",
            );
            return Err(
                problem.help("remove it, and change the spec or template that it comes from")
            );
        }
    }
    Ok(())
}
