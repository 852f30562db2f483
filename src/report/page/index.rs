//! A night's entry in the index of nights.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::links::linked_nights;
use super::signs::tone;
use crate::results::{Run, Verdict};

#[derive(Serialize, Deserialize)]
pub struct NightSummary {
    name: String,
    verdict: Verdict,
    headline: String,
    news: Vec<String>,
    /// The night ran to its end, or stopped for a known reason, and brought nothing new.
    is_quiet: bool,
    causes: Vec<String>,
    published: Vec<String>,
    held: Vec<String>,
    troubles: Vec<String>,
    linked_nights: BTreeSet<String>,
}

impl NightSummary {
    pub fn new(name: &str, run: &Run) -> Self {
        let night = run.night.clone().unwrap_or_default();
        let has_ended = run.night.is_some() && (run.complete || night.stopped);
        Self {
            name: name.to_owned(),
            verdict: tone(run),
            headline: run.headline(),
            is_quiet: has_ended && night.news.is_empty(),
            causes: run.causes.iter().map(|it| it.title.clone()).collect(),
            held: night.held.iter().map(|it| it.release.to_string()).collect(),
            troubles: night
                .troubles
                .iter()
                .map(|it| it.first_line().to_owned())
                .collect(),
            published: night.published,
            news: night.news,
            linked_nights: linked_nights(run),
        }
    }

    pub fn links_to_one_of(&self, nights: &[String]) -> bool {
        nights.iter().any(|name| self.linked_nights.contains(name))
    }
}
