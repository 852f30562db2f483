//! What a test run will do: its cells, the builds that they share, and each ebuild's inputs. Pure.

mod build;
mod catalog;
mod cell;
mod matrix;
mod pins;

pub use build::{Build, Package};
pub use catalog::{Catalog, Listed};
pub use cell::{Cell, CellId};
pub use matrix::{Planned, Selection, plan};
