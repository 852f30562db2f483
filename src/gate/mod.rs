//! The gate: a change is published only if nothing that worked in the published overlay stops working.
//!
//! The gate lists what was true before, and asks for evidence that it is still true. It is pure.

mod applicant;
mod case;
mod collisions;
mod control;
mod decision;
mod evidence;
mod excuse;
mod fault;
mod findings;
mod inspection;
mod installs;
mod objection;
mod proof;
#[cfg(test)]
mod tests;
mod update;

pub use control::Control;
pub use decision::{Decision, decide, objections_so_far};
pub use evidence::Evidence;
pub use objection::{Objection, Want};
