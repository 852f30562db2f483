//! The folder of nights, which has an index and a results folder for each night. A web server can serve it as it is.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::NightError;
use crate::cuda::Gpu;
use crate::report::{self, Neighbours, NightSummary, write_index};
use crate::results::{CellResult, RESULTS, Run};
use crate::sys::{At, FileLock, FsError, fs};

/// The name of the link to the newest night.
const LAST: &str = "last";
/// This file in a night's folder has the night's entry in the index, so that the index need not read every result.
const ENTRY: &str = "entry.json";
const TRIES: &str = "tries";
const TURNS: &str = "turns.json";

pub struct Nights {
    folder: PathBuf,
    /// The names of the nights. The oldest night comes first.
    names: Vec<String>,
    _lock: FileLock,
}

/// A name such as `2026-01-31`. The second night of that day is `2026-01-31.2`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct NightName {
    day: String,
    number: u32,
}

impl FromStr for NightName {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (day, number) = text.split_once('.').unwrap_or((text, "1"));
        humantime::parse_rfc3339(&format!("{day}T00:00:00Z")).map_err(drop)?;
        let name = Self {
            day: day.to_owned(),
            number: number.parse().map_err(drop)?,
        };
        (name.to_string() == text).then_some(name).ok_or(())
    }
}

impl fmt::Display for NightName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.number {
            1 => f.write_str(&self.day),
            number => write!(f, "{}.{number}", self.day),
        }
    }
}

/// Lists, in order, the names of the folders in `folder` that can be parsed as a `T`.
fn numbered<T: FromStr + Ord>(folder: &Path) -> Result<Vec<T>, FsError> {
    let entries = fs::optional(std::fs::read_dir(folder).at(folder))?;
    let folders = entries
        .into_iter()
        .flatten()
        .flatten()
        .filter(|it| it.path().is_dir());
    let mut names = Vec::from_iter(folders.filter_map(|it| it.file_name().to_str()?.parse().ok()));
    names.sort();
    Ok(names)
}

impl Nights {
    /// Opens and locks the folder. A new folder inside the project gets a `.gitignore`, which keeps it out of git.
    pub fn open(folder: PathBuf, project: &Path) -> Result<Self, NightError> {
        let is_new = !folder.exists();
        fs::create_dir(&folder)?;
        let folder = folder.canonicalize().at(&folder)?;
        if is_new && folder.starts_with(project.canonicalize().at(project)?) {
            fs::replace(&folder.join(".gitignore"), &folder, "*\n")?;
        }
        let lock = FileLock::try_new(&folder.join(".lock"))?;
        let names = numbered::<NightName>(&folder)?;
        let mut names = Vec::from_iter(names.iter().map(ToString::to_string));
        names.retain(|name| folder.join(name).join(RESULTS).exists());
        // A night whose name sorts after `last` ran while the clock was ahead, so it really ran before `last`.
        let last = std::fs::read_link(folder.join(LAST)).unwrap_or_default();
        if let Some(place) = names.iter().position(|name| Path::new(name) == last)
            && names[place + 1..]
                .iter()
                .all(|name| folder.join(name).join(ENTRY).exists())
        {
            names.rotate_left(place + 1);
        }
        Ok(Self {
            names,
            _lock: lock.ok_or_else(|| NightError::Busy(folder.clone()))?,
            folder,
        })
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Returns the file in which the budget remembers when each cell last had its turn.
    pub(super) fn turns(&self) -> PathBuf {
        self.path(TURNS)
    }

    pub(super) fn newest(&self) -> Option<&String> {
        self.names.last()
    }

    pub(super) fn before(&self, name: &str) -> Option<&String> {
        self.names.iter().take_while(|other| *other != name).last()
    }

    /// Loads, one by one and newest first, the nights that came two or more before `name`.
    pub(super) fn before_the_baseline(&self, name: &str) -> impl Iterator<Item = Run> {
        let earlier = self
            .names
            .iter()
            .rev()
            .skip_while(move |it| *it != name)
            .skip(2);
        earlier.filter_map(|it| Run::load(&self.path(it)).ok())
    }

    /// Returns the GPUs of the latest night before `name` that had any. `baseline` is the night just before `name`.
    pub(super) fn last_known_gpus(&self, name: &str, baseline: Option<&Run>) -> BTreeSet<Gpu> {
        let gpus_of = |run: &Run| {
            let gpu = |it: &CellResult| {
                let driver = it.provenance.driver.clone();
                it.cell.gpu.map(|sm| Gpu { sm, driver })
            };
            BTreeSet::from_iter(run.cells.iter().filter_map(gpu))
        };
        let earlier = self.before_the_baseline(name).map(|it| gpus_of(&it));
        let mut all = baseline.map(gpus_of).into_iter().chain(earlier);
        all.find(|gpus| !gpus.is_empty()).unwrap_or_default()
    }

    /// Adds a night with this date. The new night comes after all others, even if one of them has a later date.
    pub(super) fn add(&mut self, day: &str) -> String {
        let names = self
            .names
            .iter()
            .filter_map(|name| name.parse::<NightName>().ok());
        let last = names
            .filter(|name| name.day == day)
            .map(|name| name.number)
            .max();
        let name = NightName {
            day: day.to_owned(),
            number: last.unwrap_or(0) + 1,
        };
        self.names.push(name.to_string());
        name.to_string()
    }

    /// Stores the newest night, and brings the index up to date.
    pub(super) fn store(&self, name: &str, run: &Run) -> Result<(), FsError> {
        let folder = self.path(name);
        fs::create_dir(&folder)?;
        fs::write_json(&folder.join(ENTRY), &NightSummary::new(name, run))?;
        report::write_all(run, &folder, &self.neighbours(name))?;

        let link = self.folder.join(".last");
        fs::optional(std::fs::remove_file(&link).at(&link))?;
        std::os::unix::fs::symlink(name, &link).at(&link)?;
        std::fs::rename(&link, self.path(LAST)).at(self.path(LAST))?;

        let entries = Vec::from_iter(self.names.iter().rev().filter_map(|it| self.entry(it)));
        fs::replace_with(&self.path("index.html"), &self.folder, |file| {
            write_index(&entries, file)
        })
    }

    /// Returns the night's entry in the index. A folder that `nvoverlay test` wrote has only its results.
    fn entry(&self, name: &str) -> Option<NightSummary> {
        let (folder, file) = (self.path(name), self.path(name).join(ENTRY));
        fs::read_json(&file).ok().or_else(|| {
            let entry = NightSummary::new(name, &Run::load(&folder).ok()?);
            // An older nvoverlay wrote fewer keys. If the new entry cannot be saved, the next night makes it again.
            if file.exists() {
                fs::write_json(&file, &entry).ok();
            }
            Some(entry)
        })
    }

    fn neighbours(&self, name: &str) -> Neighbours<'_> {
        let mut later = self.names.iter().skip_while(|other| *other != name);
        Neighbours {
            kept: &self.names,
            earlier: self.before(name).map(String::as_str),
            later: later.nth(1).map(String::as_str),
        }
    }

    /// Writes a night's page again, because a night that the page links to has been added or removed.
    pub(super) fn relink(&self, name: &str, run: &Run) -> Result<(), FsError> {
        report::write_page(run, &self.path(name), &self.neighbours(name))
    }

    pub(super) fn keep_only(&mut self, number: usize) -> Result<(), FsError> {
        let surplus = Vec::from_iter(self.names.drain(..self.names.len().saturating_sub(number)));
        for name in &surplus {
            // The results are removed last, because they are what marks the folder as a night.
            fs::remove_dir(&self.path(name).join(TRIES))?;
            fs::remove_dir(&self.path(name))?;
        }
        if surplus.is_empty() {
            return Ok(());
        }
        for (place, name) in self.names.iter().enumerate() {
            let has_a_dead_link = place == 0
                || self
                    .entry(name)
                    .is_some_and(|it| it.links_to_one_of(&surplus));
            if has_a_dead_link && let Ok(run) = Run::load(&self.path(name)) {
                self.relink(name, &run)?;
            }
        }
        Ok(())
    }
}

/// The test runs of one night, each with a results folder of its own.
pub struct Tries {
    pub night: PathBuf,
}

impl Tries {
    pub fn of(night: PathBuf) -> Self {
        Self { night }
    }

    /// Removes the test runs that an earlier command left in the same folder.
    pub fn clear(&self) -> Result<(), FsError> {
        fs::remove_dir(&self.night.join(TRIES))
    }

    /// Returns the folder for the next test run, relative to the night's folder. A test run that was cut off is
    /// continued, which also ends the jobs that it left behind.
    pub fn begin(&self) -> Result<String, FsError> {
        let name = |number: u32| format!("{TRIES}/{number}");
        let is_finished =
            |number| Run::load(&self.night.join(name(number))).is_ok_and(|it| it.complete);
        let number = match numbered(&self.night.join(TRIES))?.pop() {
            Some(last) if is_finished(last) => last + 1,
            Some(last) => last,
            None => 1,
        };
        fs::create_dir(&self.night.join(name(number)))?;
        Ok(name(number))
    }
}
