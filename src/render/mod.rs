//! Turns resolved packages into the paths and bytes of the overlay, and does all the quoting. This module does no I/O.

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
    /// The digest of what each ebuild installs, by the ebuild's path. `revision::recipe` makes each digest.
    pub recipes: BTreeMap<String, String>,
}

/// Everything that one package adds to the overlay.
struct Part {
    files: Files,
    recipes: Vec<(String, String)>,
    masks: Vec<String>,
    stack_rows: Vec<stack_table::StackRow>,
}

/// Renders the overlay. The same project and the same locks always give the same bytes.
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
