//! The page's table: a row for each version and USE set, and a column for each GPU and CUDA release.

use std::collections::BTreeMap;

use itertools::join;
use serde::Serialize;

use super::cells::{cause_numbers, sign};
use super::filters::{Axis, Filters, Point};
use super::signs::Sign;
use crate::cuda::Sm;
use crate::gentoo::{PackageName, Version};
use crate::plan::Cell;
use crate::results::{Run, Verdict};

#[derive(Serialize)]
pub struct MatrixTable<'a> {
    columns: Vec<Column<'a>>,
    rows: Vec<Row<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct ColumnLabel<'a> {
    gpu: Option<Sm>,
    cuda: Option<&'a Version>,
}

#[derive(Serialize)]
struct Column<'a> {
    label: ColumnLabel<'a>,
    classes: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct RowLabel<'a> {
    package: &'a PackageName,
    version: Version,
    repository: Option<&'a str>,
    flags: String,
}

#[derive(Serialize)]
struct Row<'a> {
    label: RowLabel<'a>,
    classes: String,
    /// For each column. Cells that differ in a dependency or a host share a place.
    places: Vec<Vec<Chip<'a>>>,
    #[serde(skip)]
    worst: Verdict,
}

/// A link to one cell.
#[derive(Clone, Serialize)]
struct Chip<'a> {
    target: String,
    sign: Sign,
    cause: Option<usize>,
    hint: String,
    #[serde(skip)]
    point: Point<'a>,
}

impl<'a> MatrixTable<'a> {
    pub fn new(run: &'a Run, filters: &Filters) -> Self {
        let mut by_row = BTreeMap::<_, Vec<_>>::new();
        let mut by_column = BTreeMap::new();
        for chip in chips(run) {
            by_column.insert(ColumnLabel::of(chip.point.cell), chip.point);
            by_row
                .entry(RowLabel::of(chip.point.cell))
                .or_default()
                .push(chip);
        }
        let columns = Vec::from_iter(by_column.into_iter().map(|(label, point)| Column {
            label,
            classes: filters.classes(&[Axis::Gpu, Axis::Cuda], &[point]),
        }));
        let row = |(label, chips): (_, Vec<_>)| Row::new(label, &chips, &columns, filters);
        let mut rows = Vec::from_iter(by_row.into_iter().map(row));
        rows.sort_by_key(|row| row.worst);
        Self { columns, rows }
    }
}

fn chips(run: &Run) -> Vec<Chip<'_>> {
    let causes = cause_numbers(run);
    let mut chips = Vec::new();
    for (index, result) in run.cells.iter().enumerate() {
        chips.push(Chip {
            target: format!("cell-{index}"),
            sign: sign(result),
            cause: causes.get(&index).copied(),
            hint: format!(
                "{}: {}; {}",
                result.cell,
                sign(result).meaning,
                result.tally()
            ),
            point: Point::ran(result),
        });
    }
    for (index, cell) in run.excluded.iter().enumerate() {
        chips.push(Chip {
            target: format!("excluded-{index}"),
            sign: Sign::LEFT_OUT,
            cause: None,
            hint: format!("{cell}: excluded"),
            point: Point::excluded(cell),
        });
    }
    chips
}

impl<'a> Row<'a> {
    fn new(
        label: RowLabel<'a>,
        chips: &[Chip<'a>],
        columns: &[Column<'_>],
        filters: &Filters,
    ) -> Self {
        let points = Vec::from_iter(chips.iter().map(|chip| chip.point));
        let place = |column: &Column<'_>| {
            let is_here = |chip: &&Chip<'_>| ColumnLabel::of(chip.point.cell) == column.label;
            chips.iter().filter(is_here).cloned().collect()
        };
        let verdicts = points.iter().filter_map(|point| point.verdict);
        Self {
            label,
            classes: filters.classes(&Axis::ALL, &points),
            places: columns.iter().map(place).collect(),
            worst: verdicts.min().unwrap_or(Verdict::Passed),
        }
    }
}

impl<'a> ColumnLabel<'a> {
    fn of(cell: &'a Cell) -> Self {
        Self {
            gpu: cell.gpu,
            cuda: cell.cuda.as_ref(),
        }
    }
}

impl<'a> RowLabel<'a> {
    fn of(cell: &'a Cell) -> Self {
        // The column already says which CUDA major a cell is for.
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
        }
    }
}
