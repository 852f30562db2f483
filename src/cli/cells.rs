//! The choice of cells, which `plan`, `test` and `doctor` share.

use std::collections::BTreeSet;

use super::{CommandError, Context, Exit};
use crate::cuda::Gpu;
use crate::execute;
use crate::execute::Setup;
use crate::gentoo::{Atom, VersionRange};
use crate::git::Repo;
use crate::plan::{self, Catalog, Planned, Selection};
use crate::plan::{Answers, Question, SelectionError};
use crate::project::Workspace;
use crate::resolve::{self, Ebuild};
use crate::spec::{Project, UseChoice};
use crate::sys::Files;

#[derive(clap::Args)]
#[command(next_help_heading = "Cells")]
pub struct CellArgs {
    /// Names or atoms, such as cudnn, =sci-ml/cudnn-frontend-1.16.1 or sci-ml/ggml::gentoo [default: every package]
    #[arg(value_name = "PKG")]
    packages: Vec<String>,
    #[command(flatten)]
    matrix: MatrixArgs,
    /// Build against a version of a dependency that matches, and not the newest that can run
    #[arg(long, value_name = "ATOM")]
    with: Vec<String>,
    /// Only versions whose inputs changed since this git revision, which includes their dependencies
    #[arg(long, value_name = "REV")]
    changed_since: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cells")]
pub struct MatrixArgs {
    /// Only these CUDA releases, such as 13.0, 12 or ">=12.8"
    #[arg(long, value_name = "RELEASE", value_delimiter = ',')]
    pub cuda: Vec<VersionRange>,
    /// A USE set: default, minimal, maximal, or changes such as "samples -rdma". Repeat it for several
    #[arg(long = "use", value_name = "SET", allow_hyphen_values = true)]
    pub use_sets: Vec<UseChoice>,
}

/// The ebuilds that a command line asks for, before there is a GPU to plan for.
pub struct Chosen<'a> {
    project: &'a Project,
    specified: &'a [Ebuild<'a>],
    answers: Answers,
    catalog: Catalog,
    selection: Selection,
    /// It asks for the versions that have changed, and there are none.
    pub nothing_changed: bool,
}

impl Chosen<'_> {
    pub fn plan(&self, gpus: &[Gpu]) -> Result<Vec<Planned>, CommandError> {
        let unspecified = self.answers.ebuilds(self.project)?;
        Ok(plan::plan(
            self.project,
            self.specified,
            &unspecified,
            &self.catalog,
            &self.selection,
            gpus,
        ))
    }
}

impl CellArgs {
    pub fn plan(
        &self,
        context: &Context,
        workspace: &Workspace,
        setup: &Setup,
        gpus: &[Gpu],
    ) -> Result<Vec<Planned>, CommandError> {
        let specified = resolve::all(&workspace.project, &workspace.locks)?;
        let overlay = workspace.whole_overlay(&workspace.compare(&workspace.locks)?)?;
        self.choose(context, workspace, &specified, &overlay, setup)?
            .plan(gpus)
    }

    /// All that it names as packages or dependencies.
    pub fn arguments(&self) -> impl Iterator<Item = &String> {
        self.packages.iter().chain(&self.with)
    }

    pub fn choose<'a>(
        &self,
        context: &Context,
        workspace: &'a Workspace,
        specified: &'a [Ebuild<'a>],
        overlay: &Files,
        setup: &Setup,
    ) -> Result<Chosen<'a>, CommandError> {
        let project = &workspace.project;
        let catalog = Catalog::new(overlay, specified);
        let own_suffix = format!("::{}", project.settings.name);
        let names = self
            .packages
            .iter()
            .map(|text| text.trim_end_matches(&own_suffix));
        let (others, ours): (Vec<_>, Vec<_>) = names.partition(|text| text.contains("::"));
        let selection = Selection {
            atoms: atoms(project, &catalog, &ours)?,
            names_others: !others.is_empty(),
            with: atoms(project, &catalog, &self.with)?,
            changed: self.changed(workspace, specified, &catalog)?,
            cuda: self.matrix.cuda.clone(),
            use_sets: self.matrix.use_sets.clone(),
        };
        plan::require_toolkits(&selection.cuda, specified)?;

        let questions = questions(project, &catalog, &selection, &others)?;
        let descriptions = execute::describe(setup, &questions)?;
        let answers = Answers::new(project, specified, questions, descriptions)?;
        for complaint in &answers.complaints {
            if !selection.is_everything() {
                return Err(Exit::Input.because(complaint));
            }
            context.console.progress(format_args!("note: {complaint}"));
        }

        let described = answers.ebuilds(project)?;
        let named = specified.iter().filter(|ebuild| selection.names(ebuild));
        let named = Vec::from_iter(named.chain(&described));
        plan::require_flags(&selection.use_sets, &named)?;
        let nothing_changed =
            selection.changed.is_some() && !named.iter().any(|ebuild| selection.has(ebuild));
        Ok(Chosen {
            project,
            specified,
            answers,
            catalog,
            selection,
            nothing_changed,
        })
    }

    fn changed(
        &self,
        workspace: &Workspace,
        specified: &[Ebuild<'_>],
        catalog: &Catalog,
    ) -> Result<Option<BTreeSet<String>>, CommandError> {
        let Some(revision) = &self.changed_since else {
            return Ok(None);
        };
        let repo = Repo::open(&workspace.project.root)?;
        let then = repo.at(revision)?.overlay(workspace.location().folder())?;
        let changed = catalog.changed_since(&Catalog::new(&then, specified));
        Ok(Some(
            changed.iter().map(|listed| listed.path.clone()).collect(),
        ))
    }
}

fn atoms(
    project: &Project,
    catalog: &Catalog,
    texts: &[impl AsRef<str>],
) -> Result<Vec<Atom>, SelectionError> {
    texts
        .iter()
        .map(|text| plan::matching_atom(project, catalog, text.as_ref()))
        .collect()
}

/// `others` are atoms with a repository.
fn questions(
    project: &Project,
    catalog: &Catalog,
    selection: &Selection,
    others: &[&str],
) -> Result<Vec<Question>, SelectionError> {
    let mut questions = Vec::new();
    for listed in selection.hand_written(project, catalog) {
        questions.push(Question::hand_written(listed, catalog, project));
    }
    for text in others {
        questions.push(Question::elsewhere(text)?);
    }
    Ok(questions)
}
