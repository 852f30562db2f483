//! May this overlay be published on these results? Pure.

mod applicant;
mod decision;
#[cfg(test)]
mod tests;

#[cfg(test)]
pub use applicant::Proof;
pub use applicant::{Applicant, Novelty, Overlays, applicants};
pub use decision::{Lack, decide, lack, ran_on_inputs, waiver_trailer};
