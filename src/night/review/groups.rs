//! Splits the releases for review into groups that are each sound alone, since any one may be merged first.

use itertools::Itertools;

use crate::gate::Objection;
use crate::night::NightError;
use crate::night::search::{Search, Set};
use crate::results::Waiting;

/// The releases of one lock change the same lines, so they always share a group.
pub fn by_lock(search: &mut Search<'_, '_>) -> Result<Vec<Set>, NightError> {
    let places = 0..search.intake.candidates.len();
    // This try shows which releases depend on which, and leaves the results for merging all branches at once.
    search.try_out(&places.clone().collect(), None)?;
    let by_owner = places.chunk_by(|place| &search.intake.candidates[*place].owner);
    Ok(by_owner.into_iter().map(|it| it.1.collect()).collect())
}

pub fn first(group: &Set) -> usize {
    *group.first().expect("no group is empty")
}

/// Joins each group that is not sound alone with those that it needs. A group that cannot be judged gets to wait.
pub fn join_until_sound(
    search: &mut Search<'_, '_>,
    mut groups: Vec<Set>,
    waiting: &mut Vec<Waiting>,
) -> Result<Vec<Set>, NightError> {
    // The groups before this place are sound.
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

/// Returns the place of the group that mends the objection. If none does so alone, the likeliest one is taken.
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
    // All candidates are known to be sound together, so joining comes to an end while none of them waits.
    let is_whole =
        group.len() + others.iter().map(Set::len).sum::<usize>() == search.intake.candidates.len();
    let any = (is_whole && !others.is_empty()).then_some(0);
    Ok(likely.first().copied().or(any))
}
