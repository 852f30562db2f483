//! The menus that narrow the page. Each choice is a class, and a style rule hides what lacks the chosen one.

use std::collections::BTreeSet;

use itertools::join;
use serde::Serialize;

use crate::plan::Cell;
use crate::results::{CellResult, Run, Verdict};

const EXCLUDED: &str = "excluded";

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Axis {
    Verdict,
    Package,
    #[serde(rename = "GPU")]
    Gpu,
    #[serde(rename = "CUDA")]
    Cuda,
}

/// A cell, with its verdict unless it was excluded.
#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub cell: &'a Cell,
    pub verdict: Option<Verdict>,
}

#[derive(Serialize)]
pub struct Menu {
    axis: Axis,
    choices: Vec<String>,
}

pub struct Filters {
    pub menus: Vec<Menu>,
}

impl<'a> Point<'a> {
    pub fn ran(result: &'a CellResult) -> Self {
        Self {
            cell: &result.cell,
            verdict: Some(result.verdict),
        }
    }

    pub fn excluded(cell: &'a Cell) -> Self {
        Self {
            cell,
            verdict: None,
        }
    }
}

impl Axis {
    pub const ALL: [Self; 4] = [Self::Verdict, Self::Package, Self::Gpu, Self::Cuda];

    fn of(self, Point { cell, verdict }: Point<'_>) -> String {
        match self {
            Self::Verdict => verdict.map_or(EXCLUDED.to_owned(), |it| it.to_string()),
            Self::Package => cell.package.to_string(),
            Self::Gpu => cell.gpu.map_or("any".to_owned(), |sm| sm.to_string()),
            Self::Cuda => cell
                .cuda
                .as_ref()
                .map_or("none".to_owned(), ToString::to_string),
        }
    }
}

impl Filters {
    pub fn new(run: &Run) -> Self {
        let ran = run.cells.iter().map(Point::ran);
        let excluded = run.excluded.iter().map(Point::excluded);
        let points = Vec::from_iter(ran.chain(excluded));
        let menu = |axis: Axis| {
            let choices = BTreeSet::from_iter(points.iter().map(|point| axis.of(*point)));
            let choices = choices.into_iter().collect();
            Menu { axis, choices }
        };
        Self {
            menus: Axis::ALL.map(menu).into(),
        }
    }

    /// For an element that stands for these points, and that the menus of these axes may hide.
    pub fn classes(&self, axes: &[Axis], points: &[Point<'_>]) -> String {
        let mut classes = BTreeSet::new();
        for (number, menu) in self.menus.iter().enumerate() {
            if !axes.contains(&menu.axis) {
                continue;
            }
            classes.insert(format!("m{number}"));
            let place = |point: &Point<'_>| menu.choices.binary_search(&menu.axis.of(*point));
            let places = points.iter().flat_map(place);
            classes.extend(places.map(|place| format!("m{number}-{place}")));
        }
        join(classes, " ")
    }
}
