//! How the page names other nights, and which of them it can link to.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::results::{Run, RunStart};

/// The other nights in the folder that has this night. A run outside a folder of nights has none.
#[derive(Default, Serialize)]
pub struct Neighbours<'a> {
    /// The names of all nights that the folder still has.
    pub kept: &'a [String],
    pub earlier: Option<&'a str>,
    pub later: Option<&'a str>,
}

/// The name of a run, as the page shows it.
#[derive(Serialize)]
pub struct RunLink {
    name: String,
    /// The address of the run's page, if that page exists.
    pub href: Option<String>,
    /// The run is the page's own.
    is_this: bool,
}

pub struct Links<'a> {
    pub run: &'a Run,
    pub neighbours: &'a Neighbours<'a>,
}

impl Links<'_> {
    pub fn to_night(&self, name: &str) -> RunLink {
        let is_kept = self.neighbours.kept.iter().any(|it| it == name);
        RunLink {
            name: name.to_owned(),
            href: is_kept.then(|| format!("../{name}/index.html")),
            is_this: self.run.night.as_ref().is_some_and(|it| it.name == name),
        }
    }

    pub fn to(&self, start: &RunStart) -> RunLink {
        let is_this = self.run.began_with(start);
        let start = if is_this { &self.run.start() } else { start };
        match &start.night {
            Some(name) => self.to_night(name),
            None => RunLink {
                name: name_of(start),
                href: None,
                is_this,
            },
        }
    }
}

/// Returns the night's name. A run with no name gets its date and time, because a day can have several runs.
pub fn name_of(start: &RunStart) -> String {
    let time = || match start.time.strip_suffix('Z').and_then(|it| it.get(..16)) {
        Some(minute) => format!("{} UTC", minute.replace('T', " ")),
        None => start.time.clone(),
    };
    start.night.clone().unwrap_or_else(time)
}

/// Lists the nights that the run's page may link to, apart from the nights just before and after the run.
pub fn linked_nights(run: &Run) -> BTreeSet<String> {
    let of_causes = run.causes.iter().map(|it| &it.since);
    let of_cells = run.cells.iter().flat_map(|it| &it.failing_since);
    let mut names =
        BTreeSet::from_iter(of_causes.chain(of_cells).filter_map(|it| it.night.clone()));
    if let Some(night) = &run.night {
        names.extend(night.review.iter().filter_map(|it| it.since.clone()));
        for held in &night.held {
            names.insert(held.since.clone());
            names.extend(held.failure.as_ref().map(|it| it.night.clone()));
        }
    }
    names
}
