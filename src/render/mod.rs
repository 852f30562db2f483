//! Resolved packages become the overlay's paths and bytes. What goes into them is quoted here. Pure.

mod bash;
mod cuda;
mod ebuild;
mod inherited;
mod own_packages;
mod package;
mod products;
mod pypi;
mod repository;
mod revision;
mod spelling;
mod src_uri;
mod stack_table;
mod templates;

use std::collections::BTreeMap;

use rayon::prelude::*;

pub use inherited::inherited;
pub use own_packages::is_built_in;
pub use revision::Comparison;
use templates::Templates;
pub use templates::built_in_templates;

use crate::gentoo::PackageName;
use crate::lock::Locks;
use crate::resolve::{self, Ebuild};
use crate::spec::{Files, Problems, Project};

pub fn files_of<'a>(
    tree: &'a Files,
    package: &PackageName,
) -> impl Iterator<Item = (&'a String, &'a Vec<u8>)> + use<'a> {
    let folder = format!("{package}/");
    tree.range(folder.clone()..)
        .take_while(move |(path, _)| path.starts_with(&folder))
}

#[derive(Debug, Default)]
pub struct Rendered {
    pub files: Files,
    /// For each ebuild's path, a digest of what decides the files that it installs.
    pub recipes: BTreeMap<String, String>,
}

/// One package's share of the overlay.
struct Part {
    files: Files,
    recipes: Vec<(String, String)>,
    masks: Vec<String>,
    stack_rows: Vec<stack_table::StackRow>,
}

/// The whole overlay. The same project and locks give the same bytes.
pub fn overlay(project: &Project, locks: &Locks) -> Result<Rendered, Problems> {
    let templates = Templates::new(project)?;
    let parts = project.packages.par_iter().map(|(_, file)| {
        let ebuilds = resolve::package(project, file, locks)?;
        let recipe =
            |ebuild: &Ebuild<'_>| (ebuild.path(), revision::recipe(project, ebuild, &templates));
        Ok::<_, Problems>(Part {
            files: package::files(project, &templates, &ebuilds)?,
            recipes: ebuilds.iter().map(recipe).collect(),
            masks: repository::masks(&ebuilds),
            stack_rows: stack_table::rows(&ebuilds),
        })
    });
    let mut rendered = Rendered::default();
    let mut masks = Vec::new();
    let mut stack_rows = Vec::new();
    for part in Problems::all(parts.collect::<Vec<_>>())? {
        rendered.files.extend(part.files);
        rendered.recipes.extend(part.recipes);
        masks.extend(part.masks);
        stack_rows.extend(part.stack_rows);
    }
    let chooser = stack_table::files(&stack_rows, project, &templates)?;
    repository::complete(&mut rendered.files, project, &templates, &masks, chooser)?;
    Ok(rendered)
}
