//! What a test run will do: its cells, the builds that they share, their layers, and each ebuild's inputs. Pure.

mod build;
mod catalog;
mod cell;
mod enquiry;
mod estimate;
mod matrix;
mod pins;
mod resolution;
mod selection;
mod stack;
#[cfg(test)]
mod tests;

pub use build::{BuildPlan, Package};
pub use catalog::{Catalog, Listed};
pub use cell::{Cell, CellId};
pub use enquiry::{Answers, Question};
pub use estimate::Estimate;
pub use matrix::{Planned, plan};
pub use resolution::{Download, Resolution};
pub use selection::{
    Selection, SelectionError, matching_atom, parse_atom, require_flags, require_toolkits, waiver,
};
pub use stack::{Ground, Layer, Member, Stack};
