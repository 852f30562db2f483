//! `nvoverlay new`.

use std::path::Path;

use itertools::join;
use serde_json::json;

use super::generate::open_for_writing;
use super::init::write_new;
use super::network::Network;
use super::{CommandResult, Context, Exit};
use crate::bump::{FeedChoice, LICENSE_GROUPS, Starter, with_eula};
use crate::gentoo::{License, Name, PackageName};
use crate::overlay::State;
use crate::spec::{GithubRepo, Url};
use crate::sys::{FsError, fs};

/// In MiB.
const MAX_GROUPS: u64 = 1;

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
    network: Network,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let (workspace, state) = open_for_writing(context)?;
        let package = &self.package;
        if workspace.project.packages.contains_key(package) {
            return Err(Exit::Input.because(format!("{package} has a spec already")));
        }
        let feed_choice = match (self.github, self.redist) {
            (Some(repo), _) => FeedChoice::Github {
                repo,
                tag: self.tag,
            },
            (None, product) => FeedChoice::Redist {
                product: product.expect("clap requires one feed"),
                url: self.url,
                component: self.component,
            },
        };
        let mut files = Starter {
            package,
            feed_choice,
            license: self.license,
        }
        .files(&self.network.client(context)?)?;
        files.retain(|path, _| {
            path.strip_prefix("specs/files/")
                .is_none_or(|path| !workspace.project.files.contains_key(path))
        });
        let license = files
            .keys()
            .find_map(|path| path.strip_prefix("specs/files/licenses/"));
        let groups = license
            .map(|license| add_to_eula(&context.root, &state, license))
            .transpose()?;
        write_new(&context.root, &files)?;
        files.extend(groups.map(|text| (LICENSE_GROUPS.to_owned(), text)));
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

/// Gives the new text of the groups.
fn add_to_eula(root: &Path, state: &State, license: &str) -> Result<String, FsError> {
    let path = root.join(LICENSE_GROUPS);
    let groups = fs::optional(fs::read_text(&path, MAX_GROUPS))?;
    let groups = with_eula(&groups.unwrap_or_default(), license);
    fs::replace(&path, state.scratch(), &groups).map(|()| groups)
}
