//! What Portage is asked of the ebuilds that have no spec, and how its answers are made ready for planning.

use super::listed::Listed;
use crate::gentoo::{Atom, Name, PackageName, Version};
use crate::resolve::{Ebuild, Unspecified};
use crate::spec::{Description, Problems, Project};
use crate::text_type::Invalid;

pub struct Question {
    /// With its repository.
    pub atom: String,
    /// `None` is the overlay.
    repository: Option<String>,
}

#[derive(Default)]
pub struct Answers {
    described: Vec<Unspecified>,
    /// A line for each ebuild that Portage cannot read.
    pub complaints: Vec<String>,
    /// One of those ebuilds is of another repository. A person has named it, so it must not be passed over.
    pub lacks_a_named_one: bool,
}

impl Question {
    pub fn in_overlay(package: &PackageName, version: &Version, overlay: &str) -> Self {
        Self {
            atom: format!("={package}-{version}::{overlay}"),
            repository: None,
        }
    }

    /// The ebuild must be one that has no spec.
    pub fn about(listed: &Listed, project: &Project) -> Self {
        match &listed.repository {
            None => Self::in_overlay(&listed.package, &listed.version, &project.settings.name),
            Some(_) => {
                Self::elsewhere(&listed.path).expect("a consumer is an atom with a repository")
            }
        }
    }

    /// `text` is an atom with a repository, as people type it.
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
    /// There is a description for each question, in their order.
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
