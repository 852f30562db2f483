//! `nvoverlay new`.

use serde_json::json;

use super::generate::open_for_writing;
use super::init::write_new;
use super::network::Network;
use super::{Context, Exit, Outcome};
use crate::bump::{Starter, StarterOrigin};
use crate::gentoo::{License, Name, PackageName};
use crate::spec::{GithubRepo, Url};
use crate::text_type::join;

/// Write a starting spec from a feed
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  nvoverlay new dev-libs/nvshmem --redist nvshmem\n  nvoverlay new dev-libs/cutlass --github NVIDIA/cutlass --license BSD",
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
    network: Network,
}

impl Args {
    pub fn run(self, context: &Context) -> Outcome {
        let (workspace, _state) = open_for_writing(context)?;
        let package = &self.package;
        if workspace.project.packages.contains_key(package) {
            return Err(Exit::Input.because(format!("{package} has a spec already")));
        }
        let origin = match (self.github, self.redist) {
            (Some(repo), _) => StarterOrigin::Github(repo),
            (None, product) => StarterOrigin::Redist {
                product: product.expect("clap requires one feed"),
                url: self.url,
                component: self.component,
            },
        };
        let mut files = Starter {
            package,
            origin,
            license: self.license,
        }
        .files(&self.network.client(context)?)?;
        files.retain(|path, _| {
            path.strip_prefix("specs/files/")
                .is_none_or(|path| !workspace.project.files.contains_key(path))
        });
        write_new(&context.root, &files)?;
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
}
