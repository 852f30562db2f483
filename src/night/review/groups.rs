//! Splits the releases for review into groups, with one branch for each group.
//!
//! A person may merge any branch first, so each group must pass the gate without the other groups. The module starts
//! with one group for each lock, and joins groups until each of them passes.

use itertools::Itertools;

use crate::gate::Objection;
use crate::night::NightError;
use crate::night::search::{Search, Set};
use crate::results::Waiting;

/// Makes one group for each lock. The releases of one lock change the same lines, so they always share a group.
pub fn by_lock(search: &mut Search<'_, '_>) -> Result<Vec<Set>, NightError> {
    let places = 0..search.intake.candidates.len();
    // Testing all candidates together shows which releases depend on which. It also gives the results that the gate
    // needs if all branches are merged at once.
    search.try_out(&places.clone().collect(), None)?;
    let by_owner = places.chunk_by(|place| &search.intake.candidates[*place].owner);
    Ok(by_owner.into_iter().map(|it| it.1.collect()).collect())
}

pub fn first(group: &Set) -> usize {
    *group.first().expect("no group is empty")
}

/// Joins each group that does not pass the gate alone with the groups that it needs. If no other group can help, or the
/// group could not be tested, its releases wait for the next night.
pub fn join_until_sound(
    search: &mut Search<'_, '_>,
    mut groups: Vec<Set>,
    waiting: &mut Vec<Waiting>,
) -> Result<Vec<Set>, NightError> {
    // The groups before this index have passed the gate.
    let mut place = 0;
    while place < groups.len() {
        let Some(objection) = search.try_out(&groups[place], None)?.into_iter().next() else {
            place += 1;
            continue;
        };
        let mut group = groups.remove(place);
        match partner(search, &group, &groups, &objection)? {
            Some(other) => {
                group.extend(groups.remove(other));
                place -= usize::from(other < place);
                groups.insert(place, group);
            }
            None => waiting.extend(search.members(&group).map(|it| Waiting {
                release: it.name(),
                why: format!("without the other new releases, {objection}"),
            })),
        }
    }
    Ok(groups)
}

/// Returns the index of the group that removes the gate's reason not to publish. If no single group does that, returns
/// the most likely group.
fn partner(
    search: &mut Search<'_, '_>,
    group: &Set,
    others: &[Set],
    objection: &Objection,
) -> Result<Option<usize>, NightError> {
    if objection.is_doubt() {
        return Ok(None);
    }
    let may_help = |other: &Set| other.iter().any(|it| search.may_help(*it, objection));
    let likely = Vec::from_iter(others.iter().positions(may_help));
    for &place in &likely {
        if search.try_out(&(group | &others[place]), None)?.is_empty() {
            return Ok(Some(place));
        }
    }
    // All candidates together are known to pass the gate. So if no candidate has been put off, joining any groups ends
    // in a pass.
    let is_whole =
        group.len() + others.iter().map(Set::len).sum::<usize>() == search.intake.candidates.len();
    let any = (is_whole && !others.is_empty()).then_some(0);
    Ok(likely.first().copied().or(any))
}
