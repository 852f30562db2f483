//! The first step of `outdated` and `bump` for hand-written packages.

use super::Context;
use super::network::Batch;
use super::test_setup::SetupArgs;
use crate::follow::{Depth, Portage};
use crate::gentoo::PackageName;
use crate::project::Workspace;

/// Finds the feeds of the hand-written packages among `owners`. If that fails, all of those packages are removed from
/// `owners` and count as one failure, so that the command can continue with the other packages.
pub fn survey<'a, T>(
    workspace: &mut Workspace,
    owners: &mut Vec<PackageName>,
    depth: Depth,
    setup: &SetupArgs,
    (context, say): (&Context, &'a dyn Fn(String)),
    batch: &mut Batch<T>,
) -> Option<Portage<'a>> {
    match workspace.survey(owners, depth, |it| setup.setup(it), say) {
        Ok(portage) => portage,
        Err(error) => {
            let is_followed = |it: &mut PackageName| workspace.project.followed.contains_key(it);
            let followed = Vec::from_iter(owners.extract_if(.., is_followed));
            batch.record(context, &followed[0], Err(error));
            None
        }
    }
}
