//! Chooses the image and the tree that a whole run uses.

use std::path::Path;

use super::error::HostError;
use super::fleet::Fleet;
use super::setup::Setup;

/// Returns the setup for every cell of the run, and the failures that the run goes on in spite of.
/// All machines of the run can read `folder`.
pub fn pin(
    setup: Setup,
    _fleet: &Fleet,
    _folder: &Path,
    _say: &dyn Fn(String),
) -> (Setup, Vec<HostError>) {
    (setup, Vec::new())
}
