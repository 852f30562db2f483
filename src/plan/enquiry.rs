//! The questions that Portage is asked about ebuilds that have no spec, and its answers in a form that the planner can
//! use.

use super::listed::Listed;
use crate::gentoo::{Atom, Name, PackageName, Version};
use crate::resolve::{Ebuild, Unspecified};
use crate::spec::{Description, Problems, Project};
use crate::text_type::Invalid;

pub struct Question {
    /// The atom of the ebuild, with its repository.
    pub atom: String,
    /// The ebuild's repository. `None` means the overlay.
    repository: Option<String>,
}

#[derive(Default)]
pub struct Answers {
    described: Vec<Unspecified>,
    /// A message for each ebuild that Portage cannot read.
    pub complaints: Vec<String>,
    /// True if Portage cannot read an ebuild of another repository. A person has named that ebuild, so it must not be
    /// ignored.
    pub lacks_a_named_one: bool,
}

impl Question {
    pub fn in_overlay(package: &PackageName, version: &Version, overlay: &str) -> Self {
        Self {
            atom: format!("={package}-{version}::{overlay}"),
            repository: None,
        }
    }

    /// Makes the question about an ebuild, which must have no spec.
    pub fn about(listed: &Listed, project: &Project) -> Self {
        match &listed.repository {
            None => Self::in_overlay(&listed.package, &listed.version, &project.settings.name),
            Some(_) => {
                Self::elsewhere(&listed.path).expect("a consumer is an atom with a repository")
            }
        }
    }

    /// Makes the question about an ebuild of another repository. `text` is an atom with a repository, as a person types
    /// it.
    pub fn elsewhere(text: &str) -> Result<Self, Invalid> {
        let (atom, repository) = text.rsplit_once("::").unwrap_or_default();
        let repository: Name = repository.parse()?;
        Ok(Self {
            atom: format!("{}::{repository}", Atom::from_argument(atom)?),
            repository: Some(repository.to_string()),
        })
    }
}

impl Answers {
    /// Pairs the questions with Portage's answers. `descriptions` has one entry for each question, in the same order.
    pub fn new(
        project: &Project,
        specified: &[Ebuild<'_>],
        questions: Vec<Question>,
        descriptions: Vec<Description>,
    ) -> Result<Self, Problems> {
        let mut answers = Self::default();
        for (question, description) in questions.into_iter().zip(descriptions) {
            match description {
                Description::Read(metadata) => {
                    let ebuild =
                        Unspecified::new(project, specified, &metadata, question.repository)?;
                    answers.described.push(ebuild);
                }
                Description::Unreadable(why) => {
                    let complaint = format!("Portage cannot describe {}: {why}", question.atom);
                    answers.complaints.push(complaint);
                    answers.lacks_a_named_one |= question.repository.is_some();
                }
            }
        }
        Ok(answers)
    }

    pub fn ebuilds<'a>(&'a self, project: &'a Project) -> Result<Vec<Ebuild<'a>>, Problems> {
        Problems::all(self.described.iter().map(|it| it.ebuild(project)))
    }
}
