//! The REQUIRED_USE constraints on a set of flags (PMS 7.3.4).

use super::dep_tree::Group;
use super::{Dep, DepTree, FlagTest, UseSet};

pub type RequiredUse = DepTree<FlagTest>;

impl RequiredUse {
    pub fn allows(&self, flags: &UseSet) -> bool {
        self.0.iter().all(|dep| is_met(dep, flags) != Some(false))
    }
}

/// Checks one constraint. Returns `None` for a conditional group that does not apply, because such a group does not
/// count as a member of the group around it.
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
            // A conditional group that does not apply is left out, and does not count as a true member.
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
