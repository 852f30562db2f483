//! The page's table. It has a row for each version and set of USE flags, and a column for each GPU and CUDA release.
//!
//! Cells that ran with a candidate get rows of their own, so that a published package does not look broken.

use std::collections::{BTreeMap, BTreeSet};

use itertools::join;
use serde::Serialize;

use super::cells::cause_numbers;
use super::signs::{Sign, sign};
use crate::cuda::Sm;
use crate::gentoo::{PackageName, Version};
use crate::plan::Cell;
use crate::report::labels::candidate_state;
use crate::results::{ReleaseId, Run, Verdict};

#[derive(Serialize)]
pub struct MatrixTable<'a> {
    columns: BTreeSet<Column<'a>>,
    rows: Vec<Row<'a>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Column<'a> {
    gpu: Option<Sm>,
    cuda: Option<&'a Version>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct RowLabel<'a> {
    package: &'a PackageName,
    version: Version,
    repository: Option<&'a str>,
    flags: String,
    update_from: Option<&'a Version>,
}

/// A release that is not published, with the words for its state.
type Candidate<'a> = (&'a ReleaseId, &'static str);

#[derive(Serialize)]
struct Row<'a> {
    label: RowLabel<'a>,
    /// The releases that tell this row from the other rows with the same label.
    with: Option<String>,
    /// The state of the candidate that the row's cells ran with.
    state: Option<&'static str>,
    /// The marks in each column. Cells that differ only in a published dependency or a host share a place.
    places: Vec<Vec<Chip<'a>>>,
    #[serde(skip)]
    worst: Verdict,
}

/// A mark that links to one cell.
#[derive(Clone, Serialize)]
struct Chip<'a> {
    target: String,
    sign: Sign,
    cause: Option<usize>,
    hint: String,
    is_reused: bool,
    #[serde(skip)]
    cell: &'a Cell,
    /// An excluded cell has no verdict.
    #[serde(skip)]
    verdict: Option<Verdict>,
    #[serde(skip)]
    candidate: Option<Candidate<'a>>,
}

impl<'a> MatrixTable<'a> {
    /// `labels` has the name of each of the run's cells.
    pub fn new(run: &'a Run, labels: &[String]) -> Self {
        let mut columns = BTreeSet::new();
        let mut by_label = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for chip in chips(run, labels) {
            columns.insert(Column::of(chip.cell));
            let by_candidate = by_label.entry(RowLabel::of(chip.cell)).or_default();
            by_candidate.entry(chip.candidate).or_default().push(chip);
        }
        let mut rows = Vec::new();
        for (label, by_candidate) in &by_label {
            let candidates = by_candidate.keys().flatten();
            let contested = BTreeSet::from_iter(candidates.map(|(release, _)| &release.package));
            rows.extend(
                by_candidate
                    .values()
                    .map(|chips| Row::new(label, chips, &columns, &contested)),
            );
        }
        rows.sort_by_key(|row| row.worst);
        Self { columns, rows }
    }
}

fn chips<'a>(run: &'a Run, labels: &[String]) -> Vec<Chip<'a>> {
    let causes = cause_numbers(run);
    let mut chips = Vec::new();
    for (index, (result, label)) in run.cells.iter().zip(labels).enumerate() {
        let sign = sign(result);
        let age = run.age_of(result).map(|age| format!("; reused, and {age}"));
        chips.push(Chip {
            target: format!("cell-{index}"),
            sign,
            cause: causes.get(&index).copied(),
            hint: format!(
                "{label}: {}; {}{}",
                sign.meaning,
                result.tally(),
                age.unwrap_or_default()
            ),
            is_reused: result.reused,
            cell: &result.cell,
            verdict: Some(result.verdict),
            candidate: result
                .candidate
                .as_ref()
                .map(|it| (it, candidate_state(run, result))),
        });
    }
    for (index, cell) in run.excluded.iter().enumerate() {
        chips.push(Chip {
            target: format!("excluded-{index}"),
            sign: Sign::LEFT_OUT,
            cause: None,
            hint: format!("{cell}: excluded"),
            is_reused: false,
            cell,
            verdict: None,
            candidate: None,
        });
    }
    chips
}

impl<'a> Row<'a> {
    /// `contested` has the packages whose candidates appear in any row with this label.
    fn new(
        label: &RowLabel<'a>,
        chips: &[Chip<'a>],
        columns: &BTreeSet<Column<'_>>,
        contested: &BTreeSet<&PackageName>,
    ) -> Self {
        let candidate = chips[0].candidate;
        let releases = match candidate {
            Some((release, _)) => BTreeSet::from([release.clone()]),
            None => {
                let all = chips.iter().flat_map(|chip| ReleaseId::all_in(chip.cell));
                all.filter(|it| contested.contains(&it.package)).collect()
            }
        };
        let with = join(
            releases.iter().filter(|it| it.package != *label.package),
            " or ",
        );
        let place = |column: &Column<'_>| {
            let is_here = |chip: &&Chip<'_>| Column::of(chip.cell) == *column;
            chips.iter().filter(is_here).cloned().collect()
        };
        let verdicts = chips.iter().filter_map(|chip| chip.verdict);
        Self {
            label: label.clone(),
            with: (!with.is_empty()).then_some(with),
            state: candidate.map(|(_, state)| state),
            places: columns.iter().map(place).collect(),
            worst: verdicts.min().unwrap_or(Verdict::Passed),
        }
    }
}

impl<'a> Column<'a> {
    fn of(cell: &'a Cell) -> Self {
        Self {
            gpu: cell.gpu,
            cuda: cell.cuda.as_ref(),
        }
    }
}

impl<'a> RowLabel<'a> {
    fn of(cell: &'a Cell) -> Self {
        // The column already says which CUDA major version a cell is for.
        let major = cell
            .cuda
            .as_ref()
            .map(|cuda| format!("cuda{}", cuda.cut(1)));
        let flags = cell.flags.iter().map(ToString::to_string);
        Self {
            package: &cell.package,
            version: cell.full_version(),
            repository: cell.repository.as_deref(),
            flags: join(flags.filter(|flag| Some(flag) != major.as_ref()), " "),
            update_from: cell.update_from.as_ref(),
        }
    }
}
