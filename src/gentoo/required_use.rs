//! Sets of USE flags, and the REQUIRED_USE constraints on them (PMS 7.3.4).

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use super::dep_tree::Group;
use super::{Dep, DepTree, UseFlag};
use crate::text_type::{Invalid, text_type};

/// The flags that are on.
pub type UseSet = BTreeSet<UseFlag>;
pub type RequiredUse = DepTree<FlagTest>;

/// Gives up on constraints that need more than this many tries.
const MAX_TRIES: usize = 100_000;

/// `flag`, or `!flag`, which may also be written `-flag`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FlagTest {
    pub flag: UseFlag,
    pub on: bool,
}

impl FlagTest {
    pub fn on(flag: UseFlag) -> Self {
        Self { flag, on: true }
    }

    pub fn holds(&self, flags: &UseSet) -> bool {
        flags.contains(&self.flag) == self.on
    }

    /// Changes `flags` so that this holds.
    pub fn apply(&self, flags: &mut UseSet) {
        if self.on {
            flags.insert(self.flag.clone());
        } else {
            flags.remove(&self.flag);
        }
    }
}

impl RequiredUse {
    pub fn allows(&self, flags: &UseSet) -> bool {
        self.0.iter().all(|dep| verdict(dep, flags) != Some(false))
    }

    /// The allowed set that differs least from `wanted`, changing only flags among `free`.
    pub fn nearest(&self, wanted: &UseSet, free: &UseSet) -> Option<UseSet> {
        let named: BTreeSet<_> = self
            .conditions()
            .chain(self.leaves().map(|test| &test.flag))
            .collect();
        let free: Vec<_> = free.iter().filter(|flag| named.contains(flag)).collect();
        let mut queue = std::collections::VecDeque::from([(wanted.clone(), 0)]);
        let mut tries = 0;
        while let Some((flags, next)) = queue.pop_front() {
            if self.allows(&flags) {
                return Some(flags);
            }
            for (index, &flag) in free.iter().enumerate().skip(next).take(MAX_TRIES - tries) {
                let mut changed = flags.clone();
                FlagTest {
                    flag: flag.clone(),
                    on: !flags.contains(flag),
                }
                .apply(&mut changed);
                queue.push_back((changed, index + 1));
                tries += 1;
            }
        }
        None
    }
}

/// `None` for a conditional that does not apply: it is no member of the group around it.
fn verdict(dep: &Dep<FlagTest>, flags: &UseSet) -> Option<bool> {
    let (group, members) = match dep {
        Dep::Leaf(test) => return Some(test.holds(flags)),
        Dep::Group(Group::If(test), _) if !test.holds(flags) => return None,
        Dep::Group(group, members) => (group, members),
    };
    let verdicts: Vec<_> = members
        .iter()
        .filter_map(|member| verdict(member, flags))
        .collect();
    let met = verdicts.iter().filter(|met| **met).count();
    match group {
        Group::AllOf | Group::If(_) => Some(met == verdicts.len()),
        Group::AnyOf => Some(met >= 1),
        Group::ExactlyOneOf => Some(met == 1),
        Group::AtMostOneOf => Some(met <= 1),
    }
}

impl FromStr for FlagTest {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let negated = text.strip_prefix(['!', '-']);
        Ok(Self {
            flag: negated.unwrap_or(text).parse()?,
            on: negated.is_none(),
        })
    }
}

impl fmt::Display for FlagTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.on { "" } else { "!" }, self.flag)
    }
}

text_type!(FlagTest);

#[cfg(test)]
mod tests {
    use super::*;

    fn set(text: &str) -> UseSet {
        text.split_whitespace()
            .map(|flag| flag.parse().unwrap())
            .collect()
    }

    #[test]
    fn nearest_changes_as_little_as_it_can() {
        for (constraint, wanted, expected) in [
            ("^^ ( a b c )", "a b c d", Some("c d")),
            ("|| ( a b ) a? ( c )", "", Some("b")),
            ("a !a", "", None),
            ("fixed", "", None),
        ] {
            let constraint: RequiredUse = constraint.parse().unwrap();
            assert_eq!(
                constraint.nearest(&set(wanted), &set("a b c d")),
                expected.map(set),
                "{constraint}"
            );
        }
    }
}
