//! A project on disk and in git: its specs and locks, and every change to them.

mod adoption;
mod built_in;
mod commit;
mod commit_contents;
mod commit_message;
mod dangling;
mod error;
mod hand_edit;
mod hand_written;
mod init;
mod provisional;
mod pruning;
mod readiness;
mod removal;
mod revisions;
mod scratch;
mod snapshot;
mod starter;
mod upgrade;
mod verify;
mod workspace;
mod writer;
mod writing;

pub use commit::{Committed, Committer};
pub use dangling::{Dangling, dangling};
pub use error::ProjectError;
pub use hand_edit::{HandEdit, refuse_uncommitted};
pub use hand_written::propose;
pub use init::{Start, start_project};
pub use snapshot::Snapshot;
pub use starter::{FeedChoice, PythonProject, Starter};
pub use upgrade::Upgrade;
pub use verify::verify;
pub use workspace::Workspace;
pub use writer::{Bumped, Writer};
pub use writing::{Revisions, WriteRules};
