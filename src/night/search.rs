//! Finds a large set of candidates that are sound together, and what speaks against each of the others. Pure.

use std::collections::{BTreeMap, BTreeSet};

/// Candidates go by their place in the night's list.
pub type Set = BTreeSet<usize>;

pub trait Judge {
    type Rejection;
    type Error;

    /// `None` if the overlay is sound with exactly these.
    fn try_out(&mut self, set: &Set) -> Result<Option<Self::Rejection>, Self::Error>;

    /// Whether two that fail alone might work together.
    fn may_need(&self, one: usize, other: usize) -> bool;
}

/// Grows `accepted` by those of `open` that are sound. Each rejection is from a try beside all that are accepted.
/// Of two that work alone and not together, the earlier in `open` is taken.
pub fn search<J: Judge>(
    judge: &mut J,
    accepted: &mut Set,
    open: &[usize],
) -> Result<BTreeMap<usize, J::Rejection>, J::Error> {
    let mut rejected = BTreeMap::new();
    if open.is_empty() || admit(judge, accepted, open)?.is_none() {
        return Ok(rejected);
    }
    loop {
        let before = accepted.len();
        for &one in open {
            if !accepted.contains(&one) {
                rejected.extend(admit(judge, accepted, &[one])?.map(|why| (one, why)));
            }
        }
        if accepted.len() == before && !admit_a_pair(judge, accepted, open)? {
            return Ok(rejected);
        }
        rejected.clear();
    }
}

fn admit<J: Judge>(
    judge: &mut J,
    accepted: &mut Set,
    more: &[usize],
) -> Result<Option<J::Rejection>, J::Error> {
    let set = accepted.iter().chain(more).copied().collect();
    let rejection = judge.try_out(&set)?;
    if rejection.is_none() {
        *accepted = set;
    }
    Ok(rejection)
}

/// A library and its consumer may have moved on in step.
fn admit_a_pair<J: Judge>(
    judge: &mut J,
    accepted: &mut Set,
    open: &[usize],
) -> Result<bool, J::Error> {
    let left = Vec::from_iter(open.iter().copied().filter(|it| !accepted.contains(it)));
    for (place, &one) in left.iter().enumerate() {
        for &other in &left[place + 1..] {
            if judge.may_need(one, other) && admit(judge, accepted, &[one, other])?.is_none() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;

    struct Rule {
        is_sound: fn(&dyn Fn(usize) -> bool) -> bool,
        tries: usize,
    }

    impl Judge for Rule {
        type Rejection = Set;
        type Error = Infallible;

        fn try_out(&mut self, set: &Set) -> Result<Option<Set>, Infallible> {
            self.tries += 1;
            Ok((!(self.is_sound)(&|one| set.contains(&one))).then(|| set.clone()))
        }

        fn may_need(&self, _: usize, _: usize) -> bool {
            true
        }
    }

    #[test]
    fn all_that_can_be_taken_are() {
        type Case = (
            &'static str,
            fn(&dyn Fn(usize) -> bool) -> bool,
            &'static [usize],
        );
        let cases: [Case; 6] = [
            ("one is bad", |has| !has(1), &[0, 2, 3]),
            ("two are bad", |has| !has(0) && !has(3), &[1, 2]),
            ("all are bad", |has| !(0..4).any(has), &[]),
            ("two clash", |has| !(has(1) && has(2)), &[0, 1, 3]),
            (
                "one needs a later one",
                |has| !has(1) && (!has(0) || has(3)),
                &[0, 2, 3],
            ),
            (
                "two need each other",
                |has| !has(1) && has(0) == has(3),
                &[0, 2, 3],
            ),
        ];
        for (name, is_sound, expected) in cases {
            let mut accepted = Set::new();
            let mut rule = Rule { is_sound, tries: 0 };
            let Ok(rejected) = search(&mut rule, &mut accepted, &[0, 1, 2, 3]);
            assert_eq!(Vec::from_iter(accepted.clone()), expected, "{name}");
            assert_eq!(rejected.len() + accepted.len(), 4, "{name}");
            for (one, tried) in rejected {
                assert_eq!(tried, &accepted | &Set::from([one]), "{name}");
            }
        }
    }

    #[test]
    fn a_good_night_takes_one_try_and_a_quiet_one_none() {
        for (open, tries) in [(&[0, 1, 2][..], 1), (&[], 0)] {
            let mut rule = Rule {
                is_sound: |_| true,
                tries: 0,
            };
            let Ok(_) = search(&mut rule, &mut Set::new(), open);
            assert_eq!(rule.tries, tries);
        }
    }
}
