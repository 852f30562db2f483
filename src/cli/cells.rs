//! The options that choose cells. `plan`, `test` and `doctor` share them.

use super::{CommandError, Context, Exit};
use crate::cuda::Gpu;
use crate::execute::{self, Setup};
use crate::gentoo::Atom;
use crate::git::Repo;
use crate::plan::{
    self, Answers, Catalog, Links, Matrix, Planned, Question, Selection, SelectionError,
};
use crate::project::Snapshot;
use crate::resolve::Ebuild;
use crate::spec::{CudaChoice, Project, UseChoice};

#[derive(clap::Args)]
#[command(next_help_heading = "Cells")]
pub struct CellArgs {
    /// The packages, as names or atoms, such as cudnn, =sci-ml/cudnn-frontend-1.16.1 or sci-ml/ggml::gentoo
    /// [default: every package]
    #[arg(value_name = "PKG")]
    packages: Vec<String>,
    #[command(flatten)]
    matrix: MatrixArgs,
    /// Build against a version of a dependency that matches this atom, instead of the newest version that can run
    #[arg(long, value_name = "ATOM")]
    with: Vec<String>,
    /// Choose only the cells that the gate needs: the versions that changed after this git revision, and the packages
    /// that depend on them
    #[arg(long, value_name = "REV")]
    pub changed_since: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cells")]
pub struct MatrixArgs {
    /// Use only these CUDA releases, such as 13.0, 12 or ">=12.8". `all` means every release. `edges` means the oldest
    /// and the newest release that a version can use, and one of each CUDA major version between them
    #[arg(long, value_name = "RELEASE", value_delimiter = ',')]
    pub cuda: Vec<CudaChoice>,
    /// Use this set of USE flags: default, minimal, maximal, or changes to the default such as "samples -rdma". Repeat
    /// the option for several sets
    #[arg(long = "use", value_name = "SET", allow_hyphen_values = true)]
    pub use_sets: Vec<UseChoice>,
}

/// The ebuilds that the command line asks for. They become cells when the GPUs are known.
pub struct Chosen<'a> {
    snapshot: &'a Snapshot,
    specified: Vec<Ebuild<'a>>,
    answers: Answers,
    selection: Selection,
    pub links: Links,
    /// The project as it was at the revision that `--changed-since` names.
    pub before: Option<Snapshot>,
    /// True if the command line asks for the changed versions, and no version has changed.
    pub nothing_changed: bool,
}

impl Chosen<'_> {
    pub fn plan(&self, gpus: &[Gpu]) -> Result<Vec<Planned>, CommandError> {
        let Snapshot {
            workspace, catalog, ..
        } = self.snapshot;
        let project = &workspace.project;
        let unspecified = self.answers.ebuilds(project)?;
        let matrix = Matrix::new(project, &self.specified, &unspecified, catalog, &self.links);
        Ok(matrix.plan(&self.selection, gpus))
    }
}

impl CellArgs {
    pub fn plan(
        &self,
        context: &Context,
        snapshot: &Snapshot,
        setup: &Setup,
        gpus: &[Gpu],
    ) -> Result<Vec<Planned>, CommandError> {
        self.choose(context, snapshot, Links::default(), setup)?
            .plan(gpus)
    }

    /// Returns every argument that names a package or a dependency.
    pub fn arguments(&self) -> impl Iterator<Item = &String> {
        self.packages.iter().chain(&self.with)
    }

    pub fn choose<'a>(
        &self,
        context: &Context,
        snapshot: &'a Snapshot,
        links: Links,
        setup: &Setup,
    ) -> Result<Chosen<'a>, CommandError> {
        let (project, catalog) = (&snapshot.workspace.project, &snapshot.catalog);
        let specified = snapshot.ebuilds();
        let before = self.before(snapshot)?;
        let changed = before
            .as_ref()
            .map(|it| catalog.changed_since(&it.catalog, &links));
        let own_suffix = format!("::{}", project.settings.name);
        let names = self
            .packages
            .iter()
            .map(|text| text.trim_end_matches(&own_suffix));
        let (others, ours): (Vec<_>, Vec<_>) = names.partition(|text| text.contains("::"));
        let selection = Selection {
            atoms: atoms(project, catalog, &ours)?,
            names_others: !others.is_empty(),
            with: atoms(project, catalog, &self.with)?,
            paths: changed.as_ref().map(|it| it.keys().cloned().collect()),
            changed: changed.unwrap_or_default(),
            cuda: self.matrix.cuda.clone(),
            use_sets: self.matrix.use_sets.clone(),
            ..Selection::default()
        };
        plan::require_toolkits(&selection.cuda, &specified)?;

        let questions = questions(project, catalog, &selection, &others)?;
        let say = |line| context.console.progress(line);
        let descriptions = execute::describe(setup, &snapshot.overlay, &questions, &say)?;
        let answers = Answers::new(project, &specified, questions, descriptions)?;
        for complaint in &answers.complaints {
            if !selection.is_everything() || answers.lacks_a_named_one {
                return Err(Exit::Input.because(complaint));
            }
            context.console.progress(format_args!("note: {complaint}"));
        }

        let described = answers.ebuilds(project)?;
        let named = specified.iter().filter(|ebuild| selection.names(ebuild));
        let named = Vec::from_iter(named.chain(&described));
        plan::require_flags(&selection.use_sets, &named)?;
        let nothing_changed = before.is_some() && !named.iter().any(|ebuild| selection.has(ebuild));
        drop(described);
        Ok(Chosen {
            snapshot,
            specified,
            answers,
            selection,
            links,
            before,
            nothing_changed,
        })
    }

    fn before(&self, now: &Snapshot) -> Result<Option<Snapshot>, CommandError> {
        let Some(revision) = &self.changed_since else {
            return Ok(None);
        };
        let repo = Repo::open(&now.workspace.project.root)?;
        Ok(Some(now.earlier(&repo.at(revision)?)?))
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

/// Lists what to ask Portage about the ebuilds that have no spec. `others` are the atoms that name another repository.
fn questions(
    project: &Project,
    catalog: &Catalog,
    selection: &Selection,
    others: &[&str],
) -> Result<Vec<Question>, SelectionError> {
    let mut questions = Vec::new();
    let consumers = catalog
        .foreign()
        .filter(|it| selection.is_everything() && selection.has_path(&it.path));
    for listed in selection
        .hand_written(project, catalog)
        .into_iter()
        .chain(consumers)
    {
        questions.push(Question::about(listed, project));
    }
    for text in others {
        questions.push(Question::elsewhere(text)?);
    }
    Ok(questions)
}
