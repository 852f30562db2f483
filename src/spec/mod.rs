//! The files that people write: package specs, the overlay's settings, and the project that contains them.

mod bash_variables;
mod bash_words;
mod build;
mod cuda_choice;
mod declared_flags;
mod depends;
mod described;
mod distfiles;
mod ebuild_text;
mod folder;
mod followed;
mod functions;
mod maintainers;
mod options;
mod package;
mod package_file;
mod problem;
mod project;
mod python;
mod sandbox;
mod schema;
mod settings;
mod tags;
mod terms;
mod test_name;
mod testing;
mod text;
mod upstream;
mod validate;
mod yaml;

pub use build::Build;
pub use cuda_choice::CudaChoice;
pub use depends::{Dependency, Depends};
pub use described::{Description, Metadata};
pub use distfiles::{Distfile, Located};
pub use ebuild_text::{Declared, Script};
pub use followed::{FOLLOWED_LOCK, Followed};
pub use functions::{FunctionName, Hook, PHASES};
pub use maintainers::Maintainer;
pub use options::OptionGroup;
pub use package::{OptionalLibraries, Spec};
pub use package_file::PackageFile;
pub use problem::{Problem, Problems, Source};
pub use project::{COMPAT_TABLE, LICENSE_GROUPS, Project, package_of, read_compat};
pub use python::{ProjectName, ProjectPattern};
pub use sandbox::Sandbox;
pub use schema::SchemaOf;
pub use settings::{Consumer, PackagePattern, Settings};
pub use tags::{TagPattern, TagRegex};
pub use terms::{Term, Terms};
pub use test_name::{Filter, TestName};
pub use testing::{Framework, Skip, SuiteSpec, Testing, UseChoice};
pub use text::{AbsPath, EnvName, Line, RelPath, Timeout, Url, VersionText};
pub use upstream::{
    GitFeed, GithubFeed, GithubRepo, PageFeed, Policy, PypiFeed, RedistFeed, Submodule, Upstream,
};

pub use crate::sys::Files;
