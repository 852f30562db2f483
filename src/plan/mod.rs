//! What a test run will do: its cells, the builds that they share, their layers, and each ebuild's inputs. Pure.

mod build;
mod catalog;
mod cell;
mod estimate;
mod matrix;
mod pins;
mod resolution;
mod stack;

pub use build::{BuildPlan, Package};
pub use catalog::{Catalog, Listed};
pub use cell::{Cell, CellId};
pub use estimate::Estimate;
pub use matrix::{Planned, Selection, plan};
pub use resolution::{Download, Resolution};
pub use stack::{Ground, Layer, Member, Stack};
