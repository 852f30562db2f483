//! The results that a run did not produce itself, and their ages.

use super::cell_result::CellResult;
use super::night::List;
use super::postponed::Postponed;
use super::run::Run;
use super::time::age;
use crate::text_type::count;

impl Run {
    /// Says how old the result is, if this run reused it from an earlier run.
    pub fn age_of(&self, result: &CellResult) -> Option<String> {
        let finished = result.finished.as_deref();
        let age = finished.map_or("of unknown age".to_owned(), |it| age(it, &self.started));
        result.reused.then_some(age)
    }

    /// Says how many of the results were reused, and how old the oldest is.
    pub fn reuse_in_words(&self) -> Option<String> {
        let reused = Vec::from_iter(self.cells.iter().filter(|it| it.reused));
        let oldest = reused.iter().min_by_key(|it| &it.finished)?;
        Some(format!(
            "This run reused {} of its {} from earlier runs. The oldest reused result is {}.",
            reused.len(),
            count(self.cells.len(), "result"),
            self.age_of(oldest)?
        ))
    }

    /// Lists the cells that the budget left untested. The cells that failed when they last ran come first.
    pub fn postponed_list(&self) -> List {
        let line = |it: &Postponed| match &it.last {
            Some(last) => format!(
                "{}: its last result is {}, and {}",
                it.cell,
                last.verdict,
                age(&last.finished, &self.started)
            ),
            None => format!("{}: it has no result yet", it.cell),
        };
        let mut cells = Vec::from_iter(&self.postponed);
        cells.sort_by_key(|it| !it.has_failed());
        List {
            title: "Left untested by the budget",
            items: cells.into_iter().map(line).collect(),
        }
    }

    pub(super) fn postponed_in_words(&self) -> Option<String> {
        let cells = format!(
            "the budget left {} untested",
            count(self.postponed.len(), "cell")
        );
        match self.postponed.iter().filter(|it| it.has_failed()).count() {
            0 => (!self.postponed.is_empty()).then_some(cells),
            failed => Some(format!("{cells}, of which {failed} failed last time")),
        }
    }
}
