//! Plans a test run: its cells, the builds that the cells share, the layers of those builds, and each ebuild's build
//! inputs. This module does no I/O.

mod build;
mod catalog;
mod cell;
mod changes;
mod edges;
mod enquiry;
mod estimate;
mod installable;
mod listed;
mod matrix;
mod pinner;
mod pins;
mod resolution;
mod selection;
mod solver;
#[cfg(test)]
mod solver_tests;
mod stack;
#[cfg(test)]
mod tests;
mod update;

pub use build::{BuildPlan, Package};
pub use catalog::{Catalog, masks};
pub use cell::{Cell, CellId};
pub use changes::{Changed, Links, Novelty};
pub use enquiry::{Answers, Question};
pub use estimate::Estimate;
pub use installable::{Offer, Stranded};
pub use listed::Listed;
pub use matrix::{Matrix, Planned};
pub use resolution::{Download, Reach, Resolution};
pub use selection::{
    Selection, SelectionError, matching_atom, parse_atom, require_flags, require_packages,
    require_toolkits, waiver,
};
pub use stack::{Ground, Layer, Member, Stack};
pub use update::{Transition, UpdatePlan};
