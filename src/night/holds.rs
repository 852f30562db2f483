//! What a hold rests on, so that a night knows when to try the release again.

use itertools::join;
use serde_json::json;

use super::candidate::Candidate;
use super::coverage::Coverage;
use super::variant::Variant;
use crate::cuda::Gpu;
use crate::gentoo::Digest;
use crate::lock::HoldReason;
use crate::project::ProjectError;

/// All beside the overlay that decides whether a release can be tested at all.
pub struct Circumstances(Digest);

impl Circumstances {
    pub fn new(gpus: &[Gpu], coverage: &Coverage) -> Self {
        let all = json!([gpus, coverage.cuda, coverage.use_sets, coverage.waivers]);
        Self(Digest::sha256(all.to_string()))
    }

    /// Of the inputs of every ebuild that the candidate would touch in `variant`, so its consumers' too.
    /// A failure does not rest on the GPUs: the night on which one goes missing must not let the release through.
    pub fn inputs(
        &self,
        variant: &Variant,
        candidate: &Candidate,
        reason: HoldReason,
    ) -> Result<Digest, ProjectError> {
        let with_it = variant.with_candidates([candidate])?.catalog;
        let touched = with_it.changed_since(&variant.catalog);
        let mut digests = Vec::from_iter(touched.into_iter().map(|it| with_it.inputs(it)));
        if reason == HoldReason::Untestable {
            digests.push(self.0.clone());
        }
        Ok(Digest::sha256(join(digests, " ")))
    }
}
