//! The versions that a change adds or affects. The gate asks for test results for each of these versions.
//!
//! An `Applicant` is a version that is new, that was edited, or whose dependencies have changed. `decision.rs` makes
//! the list of these versions, and gives each of them to the other modules of the gate.

use crate::gentoo::Atom;
use crate::plan::{Catalog, Changed, Listed, Novelty};
use crate::render::is_built_in;

pub struct Applicant<'a> {
    pub listed: &'a Listed,
    pub novelty: Novelty,
    /// True if a person has allowed this version to be published without a test.
    pub has_waiver: bool,
}

impl<'a> Applicant<'a> {
    pub fn all(changed: &Changed, catalog: &'a Catalog, waivers: &[Atom]) -> Vec<Self> {
        let applicant = |(path, novelty): (&String, &Novelty)| {
            let listed = catalog.find(path).filter(|it| needs_proof(it))?;
            Some(Self {
                listed,
                novelty: *novelty,
                has_waiver: listed.matches_any(waivers),
            })
        };
        changed.iter().filter_map(applicant).collect()
    }

    /// Checks whether people will be offered this version for the first time.
    pub fn is_new_to_users(&self, before: &Catalog) -> bool {
        !self.listed.is_foreign() && before.find(&self.listed.path).is_none_or(|it| it.masked)
    }

    /// A consumer has not changed itself, so it only has to work as well as it did before.
    pub fn is_consumer(&self) -> bool {
        self.novelty == Novelty::Dependencies
    }
}

/// Portage does not offer users a version that is masked or has no keyword, so such a version needs no test result.
/// The test runner needs none either, because the tests of the versions that use it also test the runner.
fn needs_proof(listed: &Listed) -> bool {
    let keywords = listed.declared.keywords.as_ref();
    let has_no_keyword = keywords.is_some_and(|all| all.iter().all(|it| it.starts_with('-')));
    !(listed.masked || listed.is_live() || has_no_keyword || is_built_in(&listed.path))
}
