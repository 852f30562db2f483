//! The rule for which cells can be compared with each other.

use crate::cuda::Sm;
use crate::gentoo::{PackageName, UseSet, Version};
use crate::plan::Cell;

/// The key of the cells that continue one history from night to night, even when their versions change.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Lineage {
    package: PackageName,
    repository: Option<String>,
    cuda: Option<Version>,
    flags: UseSet,
    gpu: Option<Sm>,
    is_update: bool,
}

impl Lineage {
    pub fn of(cell: &Cell) -> Self {
        Self {
            package: cell.package.clone(),
            repository: cell.repository.clone(),
            cuda: cell.cuda.clone(),
            flags: cell.flags.clone(),
            gpu: cell.gpu,
            is_update: cell.update_from.is_some(),
        }
    }
}
