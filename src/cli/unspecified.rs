//! The ebuilds with no spec that a command line asks for: hand-written ones, and those of other repositories.

use super::{CommandError, Context, Exit};
use crate::execute::{self, Question, Setup};
use crate::gentoo::{Atom, Digest, Name};
use crate::plan::{Catalog, Listed, Selection};
use crate::render;
use crate::resolve::{Ebuild, Unspecified};
use crate::spec::{Description, Project};

pub struct Enquiry {
    questions: Vec<Question>,
    /// The repository of each, unless it is the overlay.
    repositories: Vec<Option<String>>,
    /// The user named them, so it is an error if one cannot be read.
    are_named: bool,
}

impl Enquiry {
    /// `others` are atoms with a repository. Only in an adopted overlay does "every package" reach beyond the specs.
    pub fn new(
        project: &Project,
        catalog: &Catalog,
        selection: &Selection,
        others: &[&str],
    ) -> Result<Self, CommandError> {
        let mut enquiry = Self {
            questions: Vec::new(),
            repositories: Vec::new(),
            are_named: !selection.is_everything(),
        };
        let is_specified = |atom: &Atom| {
            catalog
                .all()
                .any(|listed| listed.has_spec() && listed.matches(atom))
        };
        let is_named = |listed: &Listed| {
            let mut atoms = selection.atoms.iter().filter(|atom| listed.matches(atom));
            atoms.any(|atom| atom.names_a_version() || !listed.is_live() && !is_specified(atom))
        };
        let is_implied = |listed: &Listed| {
            selection.is_everything() && project.settings.adopted && !listed.is_live()
        };
        for listed in catalog.all() {
            let is_hand_written = !listed.has_spec() && !render::is_built_in(&listed.path);
            let has_changed = selection
                .changed
                .as_ref()
                .is_none_or(|changed| changed.contains(&listed.path));
            if is_hand_written && has_changed && (is_named(listed) || is_implied(listed)) {
                let atom = format!(
                    "={}-{}::{}",
                    listed.package, listed.version, project.settings.name
                );
                enquiry.add(atom, Some(catalog.inputs(listed)), None);
            }
        }
        for text in others {
            let (atom, repository) = text.rsplit_once("::").unwrap_or_default();
            let invalid = |error| Exit::Input.because(error);
            let repository: Name = repository.parse().map_err(invalid)?;
            let atom = Atom::from_argument(atom).map_err(invalid)?;
            enquiry.add(
                format!("{atom}::{repository}"),
                None,
                Some(repository.to_string()),
            );
        }
        Ok(enquiry)
    }

    fn add(&mut self, atom: String, inputs: Option<Digest>, repository: Option<String>) {
        self.questions.push(Question { atom, inputs });
        self.repositories.push(repository);
    }

    /// It needs a container, unless nothing is wanted.
    pub fn describe(
        self,
        context: &Context,
        project: &Project,
        specified: &[Ebuild<'_>],
        setup: &Setup,
    ) -> Result<Vec<Unspecified>, CommandError> {
        if self.questions.is_empty() {
            return Ok(Vec::new());
        }
        let answers = execute::describe(setup, &self.questions)?;
        let mut described = Vec::new();
        for ((question, repository), answer) in
            self.questions.iter().zip(self.repositories).zip(answers)
        {
            let unreadable =
                |why: &str| format!("Portage cannot describe {}: {why}", question.atom);
            match answer {
                Description::Read(metadata) => {
                    described.push(Unspecified::new(project, specified, &metadata, repository)?);
                }
                Description::Unreadable(why) if self.are_named => {
                    return Err(Exit::Input.because(unreadable(&why)));
                }
                Description::Unreadable(why) => context
                    .console
                    .progress(format_args!("note: {}", unreadable(&why))),
            }
        }
        Ok(described)
    }
}
