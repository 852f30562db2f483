//! Works out what a merge would give, without changing any branch or file.

use git2::{Oid, Tree};

use super::{GitError, Repo};

impl Repo {
    /// Checks whether merging `tip` into HEAD gives exactly the files of the commit `wanted`.
    pub fn merge_gives(&self, tip: Oid, wanted: Oid) -> bool {
        let wanted = self.git.find_commit(wanted).map(|it| it.tree_id());
        self.merged_into_head(tip)
            .is_some_and(|tree| wanted == Ok(tree))
    }

    /// Checks whether `tip` merges into HEAD with no conflict, and brings something that HEAD lacks.
    pub fn merge_adds_something(&self, tip: Oid) -> bool {
        let trees = self.merged_into_head(tip).zip(self.head());
        trees.is_some_and(|(merged, head)| merged != head.tree.id())
    }

    fn merged_into_head(&self, tip: Oid) -> Option<Oid> {
        let (head, tip) = (self.head()?.commit, self.git.find_commit(tip).ok()?);
        let mut index = self.git.merge_commits(&head, &tip, None).ok()?;
        // Git cannot write an index that has a conflict, so a conflict gives `None`.
        index.write_tree_to(&self.git).ok()
    }

    /// Merges the `tips` one after the other. All of them must be based on HEAD. Returns the indexes of the first two
    /// tips that conflict, with the lower index first.
    pub fn first_conflict(&self, tips: &[Oid]) -> Result<Option<(usize, usize)>, GitError> {
        let base = self.ready_to_commit()?.tree;
        let trees = tips.iter().map(|id| self.git.find_commit(*id)?.tree());
        let trees = trees.collect::<Result<Vec<_>, _>>()?;
        let merge =
            |one: &Tree<'_>, other: &Tree<'_>| self.git.merge_trees(&base, one, other, None);
        let mut so_far = base.clone();
        for (place, tree) in trees.iter().enumerate() {
            let mut index = merge(&so_far, tree)?;
            if index.has_conflicts() {
                let conflicts = |it: &Tree<'_>| merge(it, tree).is_ok_and(|it| it.has_conflicts());
                let other = trees[..place].iter().position(conflicts);
                return Ok(Some((other.unwrap_or(0), place)));
            }
            so_far = self.git.find_tree(index.write_tree_to(&self.git)?)?;
        }
        Ok(None)
    }
}
