//! `nvoverlay new`.

use itertools::join;
use serde_json::json;

use super::generate::open_for_writing;

use super::network::{Distdir, Network};
use super::{CommandResult, Context, Exit};
use crate::gentoo::{License, Name, PackageName};
use crate::project::{FeedChoice, PythonProject, Starter};
use crate::spec::{GithubRepo, ProjectName, Url};

/// Write a starting spec from a feed
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  nvoverlay new dev-libs/nvshmem --redist nvshmem\n  nvoverlay new dev-libs/cutlass --github NVIDIA/cutlass --license BSD\n  nvoverlay new dev-python/nvtx --pypi nvtx",
    group(clap::ArgGroup::new("feed").required(true))
)]
pub struct Args {
    /// category/name
    package: PackageName,
    /// A product of NVIDIA's redistrib feeds
    #[arg(long, value_name = "PRODUCT", group = "feed")]
    redist: Option<Name>,
    /// A CMake project on GitHub
    #[arg(long, value_name = "OWNER/REPO", group = "feed")]
    github: Option<GithubRepo>,
    /// A project of Python's package index
    #[arg(long, value_name = "NAME", group = "feed", conflicts_with_all = ["tag", "component", "url"])]
    pypi: Option<ProjectName>,
    /// Take the project's wheels, even if it has an sdist
    #[arg(long, conflicts_with_all = ["redist", "github"])]
    wheels: bool,
    /// The project's homepage, if its metadata names none
    #[arg(long, value_name = "URL", conflicts_with_all = ["redist", "github"])]
    homepage: Option<Url>,
    /// A tag of the kind that its releases have, if it has several kinds
    #[arg(long, conflicts_with = "redist")]
    tag: Option<String>,
    /// The product's component, if it has several
    #[arg(long, conflicts_with = "github")]
    component: Option<Name>,
    /// The folder of the redistrib feed, if it is not NVIDIA's usual one
    #[arg(long, conflicts_with = "github")]
    url: Option<Url>,
    /// The licence, by its name in Gentoo
    #[arg(long)]
    license: Option<License>,
    #[command(flatten)]
    distdir: Distdir,
    #[command(flatten)]
    network: Network,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let (workspace, state) = open_for_writing(context)?;
        let package = &self.package;
        let starter = Starter {
            package,
            feed_choice: self.feed_choice(),
            license: self.license.clone(),
        };
        let client = self.network.client(context)?;
        let downloader = self.distdir.downloader(&client, context);
        let files = starter.write(&workspace.project, &state, &downloader)?;
        let text = || {
            format!(
                "wrote {}\nNext: nvoverlay bump {package}",
                join(files.keys(), "\nwrote ")
            )
        };
        context
            .console
            .result(&json!({ "files": Vec::from_iter(files.keys()) }), text)?;
        Ok(Exit::Fine)
    }

    fn feed_choice(&self) -> FeedChoice {
        if let Some(name) = &self.pypi {
            return FeedChoice::Pypi(PythonProject {
                name: name.clone(),
                wheels: self.wheels,
                homepage: self.homepage.clone(),
            });
        }
        match &self.github {
            Some(repo) => FeedChoice::Github {
                repo: repo.clone(),
                tag: self.tag.clone(),
            },
            None => FeedChoice::Redist {
                product: self.redist.clone().expect("clap requires one feed"),
                url: self.url.clone(),
                component: self.component.clone(),
            },
        }
    }
}
