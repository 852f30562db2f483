//! Resolved packages become the overlay's paths and bytes. All quoting is here. Pure.

mod bash;
mod ebuild;
mod installed;
mod own_packages;
mod package;
mod repository;
mod src_uri;
mod stack_table;
mod templates;

use std::collections::BTreeMap;

use rayon::prelude::*;

pub use installed::{inherited, installs_differently};
pub use own_packages::is_built_in;
use templates::Templates;

use crate::lock::Locks;
use crate::resolve;
use crate::spec::{Problems, Project};

/// Files by their path from the overlay's root.
pub type Tree = BTreeMap<String, Vec<u8>>;

/// The whole overlay. The same project and locks give the same bytes.
pub fn overlay(project: &Project, locks: &Locks) -> Result<Tree, Problems> {
    let templates = Templates::new(project)?;
    let packages = project.packages.par_iter().map(|(_, file)| {
        let ebuilds = resolve::package(project, file, locks)?;
        Ok::<_, Problems>((
            package::files(project, &templates, &ebuilds)?,
            repository::masks(&ebuilds),
            stack_table::lines(&ebuilds, &project.settings),
        ))
    });
    let (mut tree, mut masks, mut lines) = (Tree::new(), Vec::new(), Vec::new());
    for (files, own_masks, own_lines) in Problems::all(packages.collect::<Vec<_>>())? {
        tree.extend(files);
        masks.extend(own_masks);
        lines.extend(own_lines);
    }
    let chooser = stack_table::files(&lines, &project.settings);
    repository::complete(&mut tree, project, &templates, &masks, chooser)?;
    Ok(tree)
}
