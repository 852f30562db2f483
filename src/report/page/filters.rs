//! The menus that narrow the page. `filters.js` compares each cell's values with what the reader has chosen.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::cuda::Sm;
use crate::gentoo::Version;
use crate::plan::Cell;
use crate::results::{Run, Verdict};

#[derive(Serialize)]
pub struct Menu {
    title: &'static str,
    choices: Vec<String>,
}

/// The value of one cell for each menu.
#[derive(Serialize)]
pub struct Values {
    verdict: String,
    package: String,
    gpu: String,
    cuda: String,
}

impl Values {
    /// An excluded cell has no verdict.
    pub fn of(cell: &Cell, verdict: Option<Verdict>) -> Self {
        Self {
            verdict: verdict_choice(verdict),
            package: cell.package.to_string(),
            gpu: gpu_choice(cell.gpu),
            cuda: cuda_choice(cell.cuda.as_ref()),
        }
    }
}

pub fn menus(run: &Run) -> [Menu; 4] {
    let cells = || run.cells.iter().map(|it| &it.cell).chain(&run.excluded);
    let verdicts = run.cells.iter().map(|it| Some(it.verdict));
    let mut by_verdict = Menu::new("Verdict", verdicts, verdict_choice);
    by_verdict
        .choices
        .extend(run.excluded.first().map(|_| verdict_choice(None)));
    [
        by_verdict,
        Menu::new(
            "Package",
            cells().map(|it| &it.package),
            ToString::to_string,
        ),
        Menu::new("GPU", cells().map(|it| it.gpu), gpu_choice),
        Menu::new("CUDA", cells().map(|it| it.cuda.as_ref()), cuda_choice),
    ]
}

impl Menu {
    /// Sorts the values before it turns them into text, so that sm_80 comes before sm_120.
    fn new<T: Ord>(
        title: &'static str,
        values: impl Iterator<Item = T>,
        text: impl Fn(T) -> String,
    ) -> Self {
        let choices = BTreeSet::from_iter(values).into_iter().map(text).collect();
        Self { title, choices }
    }
}

fn verdict_choice(verdict: Option<Verdict>) -> String {
    verdict.map_or("excluded", Verdict::meaning).to_owned()
}

fn gpu_choice(gpu: Option<Sm>) -> String {
    gpu.map_or("any".to_owned(), |sm| sm.to_string())
}

fn cuda_choice(cuda: Option<&Version>) -> String {
    cuda.map_or("none".to_owned(), ToString::to_string)
}
