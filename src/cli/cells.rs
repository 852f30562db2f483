//! The choice of cells, which `plan`, `test` and `doctor` share.

use std::collections::BTreeSet;

use itertools::join;

use super::unspecified::Enquiry;
use super::{CommandError, Context, Exit};
use crate::bump::Workspace;
use crate::cuda::Gpu;
use crate::execute::Setup;
use crate::gentoo::{Atom, VersionRange, split_version};
use crate::git::Repo;
use crate::lock::Locks;
use crate::plan::{self, Catalog, Planned, Selection};
use crate::resolve::{self, Ebuild, Unspecified};
use crate::spec::{Problems, Project, UseChoice};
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
    unspecified: Vec<Unspecified>,
    catalog: Catalog,
    selection: Selection,
    /// It asks for the versions that have changed, and there are none.
    pub nothing_changed: bool,
}

impl Chosen<'_> {
    pub fn plan(&self, gpus: &[Gpu]) -> Result<Vec<Planned>, CommandError> {
        let unspecified = resolved(self.project, &self.unspecified)?;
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

fn resolved<'a>(
    project: &'a Project,
    unspecified: &'a [Unspecified],
) -> Result<Vec<Ebuild<'a>>, Problems> {
    Problems::all(unspecified.iter().map(|it| it.ebuild(project)))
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

    /// A held release gets an ebuild for the run if its version is named, so that its failure can be repeated.
    pub fn locks_with_named_holds(&self, workspace: &Workspace) -> Locks {
        let mut locks = workspace.locks.clone();
        for text in self.packages.iter().chain(&self.with) {
            if let Some((name, version)) = split_version(text.trim_start_matches(['=', '~']))
                && let Ok(file) = workspace.project.package(name)
                && let Some(lock) = locks.get_mut(file.lock_owner())
                && let Some(hold) = lock.hold(&version.with_revision(0))
            {
                lock.insert(hold.release.clone());
            }
        }
        locks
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
        let atom = |text: &str| atom(workspace, &catalog, text);
        let selection = Selection {
            atoms: ours.into_iter().map(atom).collect::<Result<_, _>>()?,
            names_others: !others.is_empty(),
            with: self
                .with
                .iter()
                .map(|text| atom(text))
                .collect::<Result<_, _>>()?,
            changed: self.changed(workspace, specified, &catalog)?,
            cuda: self.matrix.cuda.clone(),
            use_sets: self.matrix.use_sets.clone(),
        };
        self.matrix.require_toolkits(specified)?;

        let enquiry = Enquiry::new(project, &catalog, &selection, &others)?;
        let unspecified = enquiry.describe(context, project, specified, setup)?;
        let described = resolved(project, &unspecified)?;
        let named = specified.iter().filter(|ebuild| selection.names(ebuild));
        let named = Vec::from_iter(named.chain(&described));
        self.matrix.require_flags(&named)?;
        let nothing_changed =
            selection.changed.is_some() && !named.iter().any(|ebuild| selection.has(ebuild));
        Ok(Chosen {
            project,
            specified,
            unspecified,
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

impl MatrixArgs {
    pub fn require_flags(&self, selected: &[&Ebuild<'_>]) -> Result<(), CommandError> {
        for choice in &self.use_sets {
            let UseChoice::Listed(changes) = choice else {
                continue;
            };
            let is_known = |flag| {
                selected
                    .iter()
                    .any(|ebuild| ebuild.flags.contains_key(flag))
            };
            if let Some(change) = changes.iter().find(|change| !is_known(&change.flag)) {
                return Err(Exit::Input
                    .because(format!("no selected package has the flag {}", change.flag)));
            }
        }
        Ok(())
    }

    pub fn require_toolkits(&self, specified: &[Ebuild<'_>]) -> Result<(), CommandError> {
        let toolkits = specified.iter().filter(|ebuild| ebuild.support.is_some());
        let versions = Vec::from_iter(toolkits.map(|ebuild| &ebuild.release.version));
        let is_met = |range: &VersionRange| versions.iter().any(|version| range.contains(version));
        let Some(range) = self.cuda.iter().find(|range| !is_met(range)) else {
            return Ok(());
        };
        let releases: BTreeSet<_> = versions.iter().map(|version| version.cut(2)).collect();
        Err(Exit::Input.because(format!(
            "no toolkit matches --cuda {range}; the overlay has [{}]",
            join(releases, ", ")
        )))
    }
}

fn name_in(atom: &str) -> &str {
    let rest = atom.trim_start_matches(['<', '>', '=', '~']);
    let name = rest.split([':', '[', '*']).next().unwrap_or(rest);
    split_version(name).map_or(name, |(name, _)| name)
}

/// An atom as people type it. The category may be left out, where only one package has the name or has it and a spec.
pub fn parse_atom(
    workspace: &Workspace,
    catalog: &Catalog,
    text: &str,
) -> Result<Atom, CommandError> {
    let name = name_in(text);
    let named = catalog.all().map(|listed| &listed.package);
    let named = BTreeSet::from_iter(
        named.filter(|package| package.as_str() == name || package.name() == name),
    );
    let package = match (workspace.project.package(name), named.first()) {
        (Ok(file), _) => &file.name,
        (Err(_), Some(only)) if named.len() == 1 => *only,
        (Err(_), Some(_)) => {
            return Err(Exit::Input.because(format!(
                "`{name}` is ambiguous; write {}",
                join(named, " or ")
            )));
        }
        (Err(problem), None) => return Err(problem.into()),
    };
    Atom::from_argument(&text.replacen(name, package, 1))
        .map_err(|error| Exit::Input.because(error))
}

/// An atom that matches one of the overlay's ebuilds.
fn atom(workspace: &Workspace, catalog: &Catalog, text: &str) -> Result<Atom, CommandError> {
    let atom = parse_atom(workspace, catalog, text)?;
    if catalog.all().any(|listed| listed.matches(&atom)) {
        return Ok(atom);
    }
    let package = atom.package();
    let versions = catalog.all().filter(|listed| listed.package == *package);
    let versions = BTreeSet::from_iter(versions.map(|listed| &listed.version));
    Err(Exit::Input.because(format!(
        "no version matches {text}; {package} has: {}",
        join(versions, ", ")
    )))
}
