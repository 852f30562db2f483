//! The versions that publishing would add or change, and what each must show.

use std::collections::HashMap;
use std::fmt;

use crate::gentoo::{Atom, Digest, PackageName, Version};
use crate::plan::{Catalog, Listed};
use crate::render;
use crate::resolve::Ebuild;

/// An unmasked version that is new, or whose inputs have changed.
#[derive(Debug, Clone)]
pub struct Applicant {
    pub package: PackageName,
    /// With its revision.
    pub version: Version,
    pub inputs: Digest,
    /// Older results know only a digest of all generated files. It stands for the inputs if those are all generated.
    pub generated_overlay: Option<Digest>,
    pub needs: Proof,
    pub has_waiver: bool,
    pub novelty: Novelty,
    /// Its ebuild's, in the overlay.
    pub path: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Novelty {
    New,
    Edited,
    /// Only what it may pull in has changed.
    Dependencies,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Proof {
    PassingTests,
    Build,
    /// It has no spec, so only a cell can say whether it has tests.
    AnyTests,
}

pub struct Overlays<'a> {
    /// What would be published, with any files that people added.
    pub next: &'a Catalog,
    pub published: &'a Catalog,
    /// What the specs give.
    pub generated: &'a Catalog,
    pub generated_digest: Digest,
}

pub fn applicants(
    overlays: &Overlays<'_>,
    resolved: &[Ebuild<'_>],
    waivers: &[Atom],
) -> Vec<Applicant> {
    let resolved: HashMap<_, _> = resolved
        .iter()
        .map(|ebuild| (ebuild.path(), ebuild))
        .collect();
    let changed = overlays.next.changed_since(overlays.published);
    let applicant = |listed: &Listed| {
        let inputs = overlays.next.inputs(listed);
        let as_generated = overlays
            .generated
            .find(&listed.path)
            .map(|same| overlays.generated.inputs(same));
        Some(Applicant {
            needs: proof(
                listed,
                resolved.get(&listed.path).copied(),
                as_generated.is_some(),
            )?,
            package: listed.package.clone(),
            version: listed.version.clone(),
            generated_overlay: (as_generated.as_ref() == Some(&inputs))
                .then(|| overlays.generated_digest.clone()),
            has_waiver: waivers.iter().any(|atom| listed.matches(atom)),
            novelty: novelty(listed, overlays.published),
            path: listed.path.clone(),
            inputs,
        })
    };
    changed.into_iter().filter_map(applicant).collect()
}

fn novelty(listed: &Listed, published: &Catalog) -> Novelty {
    match published.find(&listed.path) {
        None => Novelty::New,
        Some(old) if old.has_same_files(listed) => Novelty::Dependencies,
        Some(_) => Novelty::Edited,
    }
}

/// `None` for a version that needs none.
fn proof(listed: &Listed, ebuild: Option<&Ebuild<'_>>, is_generated: bool) -> Option<Proof> {
    if listed.masked {
        return None;
    }
    let Some(ebuild) = ebuild else {
        // The runner is an input of every version that it tests.
        let is_built_in = is_generated && render::is_built_in(&listed.path);
        return (!is_built_in && !listed.is_live()).then_some(Proof::AnyTests);
    };
    // Portage masks a version that has no keyword.
    if ebuild
        .keywords
        .iter()
        .all(|keyword| keyword.starts_with('-'))
    {
        return None;
    }
    Some(if ebuild.spec.runs_suites() {
        Proof::PassingTests
    } else {
        Proof::Build
    })
}

impl fmt::Display for Applicant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.package, self.version)
    }
}
