//! The history of a cell or a test, with the name of the night behind each mark.

use serde::Serialize;

use super::links::name_of;
use super::signs::Sign;
use crate::gentoo::Version;
use crate::results::{History, Run};

/// The names of the runs that the histories cover. The last one is the page's own run.
pub struct Timeline(Vec<String>);

/// One night, or several nights in a row that had the same result.
#[derive(Serialize)]
pub struct Period<'a> {
    first: &'a str,
    last: &'a str,
    sign: Sign,
    /// The earlier version that had this result, if the cell's own version did not run yet.
    version: Option<&'a Version>,
}

impl Timeline {
    pub fn of(run: &Run) -> Self {
        Self(run.timeline().iter().map(name_of).collect())
    }

    /// Returns a period for each night, with tonight last. A run with no earlier night has no history to show.
    pub fn nights<'a, T: Copy + Into<Sign>>(
        &'a self,
        history: &History<T>,
        versions: &'a History<Version>,
        tonight: T,
    ) -> Vec<Period<'a>> {
        if history.is_empty() {
            return Vec::new();
        }
        let results = history.iter().copied().chain([Some(tonight)]);
        let period = |(index, (name, result)): (usize, (&'a String, Option<T>))| Period {
            first: name,
            last: name,
            sign: result.map_or(Sign::ABSENT, Into::into),
            version: versions.get(index).and_then(Option::as_ref),
        };
        self.0.iter().zip(results).enumerate().map(period).collect()
    }
}

/// Joins the nights that follow each other and have the same result.
pub fn joined<'a>(nights: &[Period<'a>]) -> Vec<Period<'a>> {
    let alike = nights.chunk_by(|one, next| (one.sign, one.version) == (next.sign, next.version));
    let join = |nights: &[Period<'a>]| Period {
        last: nights[nights.len() - 1].last,
        ..nights[0]
    };
    alike.map(join).collect()
}
