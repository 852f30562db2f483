//! The results of test runs and nights, and how they are stored.

mod ages;
mod cause;
mod cell_result;
mod changes;
mod fact;
mod failure;
mod finding;
mod headline;
mod held;
mod lineage;
mod night;
mod past;
mod postponed;
mod run;
mod start;
mod store;
mod suite;
mod time;
mod words;

pub use cause::Cause;
pub use cell_result::{CellResult, Provenance, Verdict};
pub use changes::{Change, Changes, Section, Suggestion};
pub use fact::{Fact, Facts, ReleaseId};
pub use failure::{Blame, Failure, Phase};
pub use finding::{Effect, Finding, FindingKind, Findings};
pub use held::{Held, HeldFailure};
pub use lineage::Lineage;
pub use night::{Branch, List, Night, Trouble, TroubleKind, Waiting};
pub use past::Past;
pub use postponed::{LastResult, Postponed};
pub use run::Run;
pub use start::RunStart;
pub use store::{LoadError, RESULTS};
pub use suite::{Attempt, History, Outcome, Round, Suite, Test};
pub use time::{day, now};
pub use words::{listing, visible};
