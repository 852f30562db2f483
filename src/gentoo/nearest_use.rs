//! Changes a set of USE flags until REQUIRED_USE allows the set.

use super::dep_tree::Group;
use super::required_use::is_met;
use super::{Dep, FlagTest, RequiredUse, UseFlag, UseSet};

/// The limit on the changes that one search tries. If the search reaches the limit, it reports that no set is allowed.
const MAX_TRIES: usize = 10_000;

impl RequiredUse {
    /// Finds an allowed set that is close to `wanted`. Only the flags in `free` may change.
    pub fn nearest(&self, wanted: &UseSet, free: &UseSet) -> Option<UseSet> {
        let mut tries_left = MAX_TRIES;
        self.search(wanted, free.clone(), &mut tries_left)
    }

    /// Searches by changing one flag at a time. Only the flags of the first broken clause are tried, because every
    /// allowed set must differ from `flags` in one of them.
    fn search(&self, flags: &UseSet, mut free: UseSet, tries_left: &mut usize) -> Option<UseSet> {
        if self.allows(flags) {
            return Some(flags.clone());
        }
        let broken = self.0.iter().find(|clause| distance(clause, flags) > 0)?;
        let mut candidates = flags_to_blame(broken, flags);
        candidates.sort_by_cached_key(|flag| total_distance(&self.0, &toggled(flags, flag)));
        for flag in candidates {
            // The flag stays fixed in the later branches too, because this branch covers every set that changes it.
            if !free.remove(flag) {
                continue;
            }
            *tries_left = tries_left.checked_sub(1)?;
            if let Some(found) = self.search(&toggled(flags, flag), free.clone(), tries_left) {
                return Some(found);
            }
        }
        None
    }
}

fn toggled(flags: &UseSet, flag: &UseFlag) -> UseSet {
    let mut changed = flags.clone();
    if !changed.remove(flag) {
        changed.insert(flag.clone());
    }
    changed
}

fn total_distance(clauses: &[Dep<FlagTest>], flags: &UseSet) -> usize {
    clauses.iter().map(|clause| distance(clause, flags)).sum()
}

/// Estimates how many flags must change to make the clause true. The result is 0 only if the clause is already true.
fn distance(clause: &Dep<FlagTest>, flags: &UseSet) -> usize {
    if is_met(clause, flags) != Some(false) {
        return 0;
    }
    match clause {
        Dep::Leaf(_) | Dep::Group(Group::AnyOf, _) => 1,
        Dep::Group(Group::AllOf | Group::If(_), members) => total_distance(members, flags),
        Dep::Group(Group::ExactlyOneOf | Group::AtMostOneOf, members) => {
            let met = members
                .iter()
                .filter(|member| is_met(member, flags) == Some(true));
            met.count().abs_diff(1)
        }
    }
}

/// Lists the flags of the innermost broken part of a clause, and then the conditions that lead to that part.
fn flags_to_blame<'a>(clause: &'a Dep<FlagTest>, flags: &UseSet) -> Vec<&'a UseFlag> {
    let Dep::Group(Group::AllOf | Group::If(_), members) = clause else {
        return all_flags(clause);
    };
    let broken = members.iter().find(|member| distance(member, flags) > 0);
    let mut blamed = broken
        .map(|member| flags_to_blame(member, flags))
        .unwrap_or_default();
    blamed.extend(condition(clause));
    blamed
}

fn all_flags(clause: &Dep<FlagTest>) -> Vec<&UseFlag> {
    match clause {
        Dep::Leaf(test) => vec![&test.flag],
        Dep::Group(_, members) => members
            .iter()
            .flat_map(all_flags)
            .chain(condition(clause))
            .collect(),
    }
}

fn condition(clause: &Dep<FlagTest>) -> Option<&UseFlag> {
    match clause {
        Dep::Group(Group::If(test), _) => Some(&test.flag),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use itertools::join;

    use super::*;

    fn set(text: &str) -> UseSet {
        text.split_whitespace()
            .map(|flag| flag.parse().unwrap())
            .collect()
    }

    #[test]
    fn few_flags_change() {
        for (constraint, wanted, expected) in [
            ("^^ ( a b c )", "a b c d", Some("c d")),
            ("^^ ( a b c d )", "b c d", Some("d")),
            ("|| ( a b ) a? ( c )", "", Some("b")),
            ("a? ( b )", "a", Some("a b")),
            ("a? ( fixed )", "a", Some("")),
            ("a !a", "", None),
            ("fixed", "", None),
        ] {
            let constraint: RequiredUse = constraint.parse().unwrap();
            let found = constraint.nearest(&set(wanted), &set("a b c d"));
            assert_eq!(found, expected.map(set), "{constraint}");
        }
    }

    #[test]
    fn many_exclusive_pairs_each_lose_one_flag() {
        let pairs = join((0..40).map(|pair| format!("?? ( a{pair} b{pair} )")), " ");
        let all = set(&join((0..40).map(|pair| format!("a{pair} b{pair}")), " "));
        for text in [pairs.clone(), format!("!fixed? ( {pairs} )")] {
            let constraint: RequiredUse = text.parse().unwrap();
            let found = constraint.nearest(&all, &all).unwrap();
            assert!(constraint.allows(&found) && found.len() == 40);
        }
    }

    #[test]
    fn a_set_is_found_whenever_there_is_one() {
        fn clause(rng: &mut fastrand::Rng, depth: u32) -> String {
            let flag = format!("{}{}", ["", "!"][rng.usize(..2)], rng.char('a'..='e'));
            if depth == 0 || rng.bool() {
                return flag;
            }
            let kind = ["||", "^^", "??", "", &format!("{flag}?")][rng.usize(..5)].to_owned();
            let members = (0..rng.usize(1..4)).map(|_| clause(rng, depth - 1));
            format!("{kind} ( {} )", join(members, " "))
        }

        let free = set("a b c d");
        let subset = |bits: usize| -> UseSet {
            let chosen = free
                .iter()
                .enumerate()
                .filter(|(bit, _)| bits >> bit & 1 == 1);
            chosen.map(|(_, flag)| flag.clone()).collect()
        };
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let text = join((0..3).map(|_| clause(&mut rng, 3)), " ");
            let constraint: RequiredUse = text.parse().unwrap();
            let exists = (0..16).any(|bits| constraint.allows(&subset(bits)));
            let found = constraint.nearest(&subset(rng.usize(..16)), &free);
            assert_eq!(
                found.map(|flags| constraint.allows(&flags)),
                exists.then_some(true),
                "{text}"
            );
        }
    }
}
