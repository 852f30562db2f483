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

    pub fn off(flag: UseFlag) -> Self {
        Self { flag, on: false }
    }

    pub fn holds(&self, flags: &UseSet) -> bool {
        flags.contains(&self.flag) == self.on
    }

    /// As package.use and `--use` spell it.
    pub fn as_setting(&self) -> String {
        format!("{}{}", if self.on { "" } else { "-" }, self.flag)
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
        self.0.iter().all(|dep| is_met(dep, flags) != Some(false))
    }
}

/// `None` for a conditional that does not apply: it is no member of the group around it.
pub(super) fn is_met(dep: &Dep<FlagTest>, flags: &UseSet) -> Option<bool> {
    let (group, members) = match dep {
        Dep::Leaf(test) => return Some(test.holds(flags)),
        Dep::Group(Group::If(test), _) if !test.holds(flags) => return None,
        Dep::Group(group, members) => (group, members),
    };
    let results: Vec<_> = members
        .iter()
        .filter_map(|member| is_met(member, flags))
        .collect();
    let met = results.iter().filter(|met| **met).count();
    match group {
        Group::AllOf | Group::If(_) => Some(met == results.len()),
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

    #[test]
    fn each_kind_of_group_counts_the_members_that_hold() {
        for (constraint, on, is_allowed) in [
            ("", "", true),
            ("a !b", "a", true),
            ("a !b", "a b", false),
            ("|| ( a b )", "", false),
            ("|| ( a b )", "a b", true),
            ("^^ ( a b )", "", false),
            ("^^ ( a b )", "b", true),
            ("^^ ( a b )", "a b", false),
            ("?? ( a b )", "", true),
            ("?? ( a b )", "a b", false),
            ("a? ( b )", "", true),
            ("a? ( b )", "a", false),
            ("!a? ( b )", "", false),
            // A conditional that does not apply is no member, and not a true one.
            ("^^ ( a? ( b ) c )", "c", true),
            ("|| ( a? ( b ) c )", "", false),
        ] {
            let required: RequiredUse = constraint.parse().unwrap();
            let flags = on
                .split_whitespace()
                .map(|flag| flag.parse().unwrap())
                .collect();
            assert_eq!(
                required.allows(&flags),
                is_allowed,
                "`{constraint}` with `{on}`"
            );
        }
    }
}
