//! The gate: a change is published only if nothing that worked in the published overlay stops working.
//!
//! The gate lists what was true before the change, and asks for test results which show that it is still true. The gate
//! runs nothing and writes nothing. When it needs one more run, it says so with a [`Want`]. The caller makes that run,
//! and asks the gate again.
//!
//! | Module | Job |
//! | --- | --- |
//! | `decision` | Makes the decision. Start reading here |
//! | `applicant`, `evidence` | List the versions to check, and look up their results |
//! | `excuse`, `case`, `fault`, `control` | Decide whether a failure is new, old or chance |
//! | `proof` | Checks that a version has a passing result |
//! | `installs`, `inspection`, `findings`, `collisions` | Compare what a new version installs with its predecessor |
//! | `update` | Checks the result of the update test |
//! | `objection` | Describes a reason not to publish |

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
