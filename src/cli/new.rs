//! `nvoverlay new`.

use itertools::join;
use serde_json::json;

use super::generate::open_for_writing;

use super::network::{Distdir, Network};
use super::{CommandResult, Context, Exit, terms};
use crate::gentoo::{License, Name, PackageName};
use crate::project::{FeedChoice, PythonProject, Starter};
use crate::spec::{GithubRepo, ProjectName, Url};

const EXAMPLES: &str = "\
Examples:
  nvoverlay new dev-libs/nvshmem --redist nvshmem
  nvoverlay new dev-libs/cutlass --github NVIDIA/cutlass --license BSD
  nvoverlay new dev-python/nvtx --pypi nvtx";

/// Write a first spec for a new package, from what upstream publishes about it
#[derive(clap::Args)]
#[command(
    after_help = terms::after_help(&[terms::SPEC], EXAMPLES),
    group(clap::ArgGroup::new("feed").required(true))
)]
pub struct Args {
    /// The name of the new package, as CATEGORY/NAME
    package: PackageName,
    /// Follow this product in NVIDIA's redistrib files (JSON lists of archives)
    #[arg(long, value_name = "PRODUCT", group = "feed")]
    redist: Option<Name>,
    /// Follow this CMake project on GitHub
    #[arg(long, value_name = "OWNER/REPO", group = "feed")]
    github: Option<GithubRepo>,
    /// Follow this project in Python's package index
    #[arg(long, value_name = "NAME", group = "feed", conflicts_with_all = ["tag", "component", "url"])]
    pypi: Option<ProjectName>,
    /// With --pypi: use the wheels, even if there is a source archive (sdist)
    #[arg(long, conflicts_with_all = ["redist", "github"])]
    wheels: bool,
    /// With --pypi: the homepage. You need this option if upstream's metadata names no homepage
    #[arg(long, value_name = "URL", conflicts_with_all = ["redist", "github"])]
    homepage: Option<Url>,
    /// With --github: an example of a release's tag. You need this option if the repository has several kinds of tag
    #[arg(long, conflicts_with = "redist")]
    tag: Option<String>,
    /// With --redist: the component to package, if the product has several components
    #[arg(long, conflicts_with = "github")]
    component: Option<Name>,
    /// With --redist: the URL of the folder with the redistrib files, if they are not in NVIDIA's usual place
    #[arg(long, conflicts_with = "github")]
    url: Option<Url>,
    /// The package's licence, by the name that Gentoo uses for it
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
