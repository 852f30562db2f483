//! Finds versions of the overlay's packages that can be installed together with one ebuild.
//!
//! The search tries the best version first. At a dead end, the search goes back to the latest choice that helped to
//! cause it.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use super::listed::Listed;
use crate::gentoo::{Atom, Dep, DepTree, FlagTest, Group, PackageName, UseSet};

pub trait Rules<'a> {
    /// Returns the versions that may meet the atom, the best first, or `None` if another repository meets it.
    fn versions(&self, atom: &Atom) -> Option<Vec<&'a Listed>>;

    /// Returns a dependency's flags, given those that other packages ask of it.
    fn flags(&self, listed: &Listed, demanded: &[FlagTest]) -> UseSet;

    fn allows_two_slots(&self) -> bool {
        true
    }

    /// Checks whether this package is preferred. In a `||` group, the members that name a preferred package are tried
    /// first.
    fn wants(&self, _: &PackageName) -> bool {
        false
    }
}

/// A version that is part of a solution.
#[derive(Clone)]
pub struct Pick<'a> {
    pub listed: &'a Listed,
    pub flags: UseSet,
    demanded: Vec<FlagTest>,
    /// The atoms that this version meets.
    atoms: Vec<&'a Atom>,
    causes: Causes,
}

/// The reason why there is no solution.
#[derive(Debug)]
pub struct DeadEnd {
    /// The atoms that no single version meets. There is at least one atom, and all of them name the same package.
    pub atoms: Vec<Atom>,
    causes: Causes,
}

/// The choices that led to a pick, a goal or a dead end. Each choice is identified by its depth in the search.
type Causes = Rc<BTreeSet<usize>>;

/// A dependency that has yet to be met.
#[derive(Clone)]
struct Goal<'a> {
    dep: &'a Dep<Atom>,
    /// The index of the pick that has this dependency.
    owner: usize,
    causes: Causes,
}

#[derive(Clone, Default)]
struct State<'a> {
    /// The versions chosen so far. The first pick is the ebuild that the search is for.
    picks: Vec<Pick<'a>>,
    goals: VecDeque<Goal<'a>>,
    blockers: Vec<(&'a Atom, Goal<'a>)>,
}

struct Search<'r, R> {
    rules: &'r R,
}

/// Chooses the dependencies of `root`, given its USE flags. `extra` has further dependencies that `root` needs.
pub fn solve<'a>(
    root: &'a Listed,
    flags: UseSet,
    extra: &'a DepTree<Atom>,
    rules: &impl Rules<'a>,
) -> Result<Vec<Pick<'a>>, DeadEnd> {
    let mut state = State::default();
    state.add(root, flags, Causes::default());
    state.require(&root.declared.depends.0, 0, &Causes::default());
    state.require(&extra.0, 0, &Causes::default());
    let mut solved = Search { rules }.go_on(state, 0)?;
    Ok(solved.picks.split_off(1))
}

fn union(one: &Causes, other: impl IntoIterator<Item = usize>) -> Causes {
    Rc::new(one.iter().copied().chain(other).collect())
}

impl<'a> State<'a> {
    fn add(&mut self, listed: &'a Listed, flags: UseSet, causes: Causes) {
        self.picks.push(Pick {
            listed,
            flags,
            demanded: Vec::new(),
            atoms: Vec::new(),
            causes,
        });
    }

    fn require(&mut self, deps: &'a [Dep<Atom>], owner: usize, causes: &Causes) {
        self.goals.extend(deps.iter().map(|dep| Goal {
            dep,
            owner,
            causes: causes.clone(),
        }));
    }

    fn applies(&self, dep: &Dep<Atom>, owner: usize) -> bool {
        !matches!(dep, Dep::Group(Group::If(test), _) if !test.holds(&self.picks[owner].flags))
    }

    /// Returns the atoms that have already chosen a version of this atom's package, followed by the atom itself.
    fn atoms_beside(&self, atom: &Atom) -> Vec<Atom> {
        let picks = self
            .picks
            .iter()
            .filter(|pick| pick.listed.package == *atom.package());
        let atoms = picks.flat_map(|pick| pick.atoms.iter().copied());
        atoms.chain([atom]).cloned().collect()
    }

    /// Checks whether the blocker applies to `listed`. A package never blocks itself.
    fn blocks(&self, (atom, goal): &(&Atom, Goal<'_>), listed: &Listed) -> bool {
        listed.surely_matches(atom) && self.picks[goal.owner].listed.package != listed.package
    }
}

impl<'a, R: Rules<'a>> Search<'_, R> {
    /// Meets every goal, or says why that is impossible.
    fn go_on(&self, mut state: State<'a>, depth: usize) -> Result<State<'a>, DeadEnd> {
        while let Some(goal) = state.goals.pop_front() {
            match goal.dep {
                dep if !state.applies(dep, goal.owner) => {}
                Dep::Group(Group::AnyOf, members) => {
                    return self.choose_a_member(&state, &goal, members, depth);
                }
                Dep::Group(_, members) => state.require(members, goal.owner, &goal.causes),
                // Users can avoid a blocker that has USE dependencies by changing a flag.
                Dep::Leaf(atom) if atom.is_blocker() && atom.has_flags() => {}
                Dep::Leaf(atom) if atom.is_blocker() => {
                    let blocker = (atom, goal);
                    let mut picks = state.picks.iter();
                    if let Some(pick) = picks.find(|pick| state.blocks(&blocker, pick.listed)) {
                        return Err(DeadEnd {
                            atoms: state.atoms_beside(atom),
                            causes: union(&blocker.1.causes, pick.causes.iter().copied()),
                        });
                    }
                    state.blockers.push(blocker);
                }
                Dep::Leaf(atom) => {
                    if let Some(versions) = self.rules.versions(atom) {
                        return self.choose_a_version(&state, &goal, atom, versions, depth);
                    }
                }
            }
        }
        Ok(state)
    }

    fn choose_a_member(
        &self,
        state: &State<'a>,
        goal: &Goal<'a>,
        members: &'a [Dep<Atom>],
        depth: usize,
    ) -> Result<State<'a>, DeadEnd> {
        let mut members = Vec::from_iter(members.iter().filter(|it| state.applies(it, goal.owner)));
        if members.is_empty() {
            return self.go_on(state.clone(), depth);
        }
        members.sort_by_key(|it| !it.leaves().any(|atom| self.rules.wants(atom.package())));
        let causes = union(&goal.causes, [depth]);
        let choices = members.into_iter().map(|member| {
            let mut next = state.clone();
            next.require(std::slice::from_ref(member), goal.owner, &causes);
            Ok(next)
        });
        self.try_each(choices, goal, depth)
    }

    fn choose_a_version(
        &self,
        state: &State<'a>,
        goal: &Goal<'a>,
        atom: &'a Atom,
        mut versions: Vec<&'a Listed>,
        depth: usize,
    ) -> Result<State<'a>, DeadEnd> {
        let root = state.picks[0].listed;
        if root.matches(atom) {
            return self.go_on(state.clone(), depth);
        }
        versions.sort_by_key(|it| state.picks.iter().all(|pick| pick.listed.path != it.path));
        let rules = self.rules;
        let causes = union(&goal.causes, [depth]);
        let take = |listed| take(state, listed, atom, goal.owner, &causes, rules);
        let found = self.try_each(versions.into_iter().map(take), goal, depth);
        found.map_err(|mut dead_end| {
            if dead_end.atoms.is_empty() {
                dead_end.atoms = state.atoms_beside(atom);
            }
            dead_end
        })
    }

    /// Tries the choices in order. If every choice fails, the dead end has the atoms of the first choice that could be
    /// tried.
    fn try_each(
        &self,
        choices: impl Iterator<Item = Result<State<'a>, Causes>>,
        goal: &Goal<'a>,
        depth: usize,
    ) -> Result<State<'a>, DeadEnd> {
        let mut all = DeadEnd {
            atoms: Vec::new(),
            causes: goal.causes.clone(),
        };
        for choice in choices {
            let DeadEnd { atoms, causes } = match choice.map(|next| self.go_on(next, depth + 1)) {
                Ok(Ok(solved)) => return Ok(solved),
                // This choice did not cause the dead end, so no other choice at this depth would do better.
                Ok(Err(dead_end)) if !dead_end.causes.contains(&depth) => return Err(dead_end),
                Ok(Err(dead_end)) => dead_end,
                Err(causes) => DeadEnd {
                    atoms: Vec::new(),
                    causes,
                },
            };
            if all.atoms.is_empty() {
                all.atoms = atoms;
            }
            all.causes = union(
                &all.causes,
                causes.iter().copied().filter(|it| *it != depth),
            );
        }
        Err(all)
    }
}

/// Returns the state in which `listed` meets the atom, or the earlier choices that stand in its way.
fn take<'a>(
    state: &State<'a>,
    listed: &'a Listed,
    atom: &'a Atom,
    owner: usize,
    causes: &Causes,
    rules: &impl Rules<'a>,
) -> Result<State<'a>, Causes> {
    let demands = atom.demanded_flags(&state.picks[owner].flags);
    let is_missing =
        |test: &FlagTest| listed.missing_flags.contains(&test.flag) && !atom.assumes(test);
    if demands.iter().any(is_missing) {
        return Err(Causes::default());
    }
    let is_in_the_way = |pick: &&Pick<'_>| {
        if pick.listed.path == listed.path {
            let is_denied = |test: &FlagTest| {
                let mut demanded = pick.demanded.iter();
                demanded.any(|other| other.flag == test.flag && other.on != test.on)
            };
            return demands.iter().any(is_denied);
        }
        let slots = pick.listed.slot().zip(listed.slot());
        let has_own_slot = rules.allows_two_slots() && slots.is_some_and(|(a, b)| a != b);
        pick.listed.package == listed.package && !has_own_slot
    };
    if let Some(pick) = state.picks.iter().find(is_in_the_way) {
        return Err(pick.causes.clone());
    }
    if let Some((_, goal)) = state.blockers.iter().find(|it| state.blocks(it, listed)) {
        return Err(goal.causes.clone());
    }

    let mut next = state.clone();
    let known = state
        .picks
        .iter()
        .position(|it| it.listed.path == listed.path);
    if known.is_none() {
        next.add(listed, UseSet::new(), Causes::default());
    }
    let place = known.unwrap_or(state.picks.len());
    let pick = &mut next.picks[place];
    pick.atoms.push(atom);
    if known.is_some() && demands.iter().all(|test| pick.demanded.contains(test)) {
        return Ok(next);
    }
    // A demanded flag can bring more dependencies, so all of the pick's dependencies are required again.
    pick.demanded.extend(demands);
    pick.flags = rules.flags(listed, &pick.demanded);
    pick.causes = union(&pick.causes, causes.iter().copied());
    let causes = pick.causes.clone();
    next.require(&listed.declared.depends.0, place, &causes);
    Ok(next)
}
