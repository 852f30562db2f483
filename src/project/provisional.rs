//! Provisional rows of `compat.yaml`, for CUDA releases that no person has described yet.

use std::path::PathBuf;

use itertools::join;

use super::{ProjectError, Workspace};
use crate::bump::needs_a_row;
use crate::cuda::Compat;
use crate::gentoo::Version;
use crate::lock::Locks;
use crate::overlay::State;
use crate::spec::{COMPAT_TABLE, Problem, Source, read_compat};
use crate::sys::{At, fs};

impl Workspace {
    /// Appends a row for each release to `compat.yaml`. The existing text stays exactly as it is.
    pub fn add_provisional_rows(
        &mut self,
        state: &State,
        releases: &[Version],
    ) -> Result<(), ProjectError> {
        if releases.is_empty() {
            return Ok(());
        }
        let text = self.table_with_rows(releases)?;
        fs::replace(&self.table_path(), state.scratch(), &text)?;
        self.project.compat = parse(&text)?;
        Ok(())
    }

    /// Returns the project as it would be with these locks, and with the rows that they need. Nothing is written.
    pub fn with_locks(&self, locks: Locks) -> Result<Self, ProjectError> {
        let mut project = self.project.clone();
        let releases = self.rows_needed_by(&locks);
        if !releases.is_empty() {
            project.compat = parse(&self.table_with_rows(&releases)?)?;
        }
        Ok(Self { project, locks })
    }

    /// Lists the CUDA releases in these locks that have no row in `compat.yaml`.
    pub fn rows_needed_by(&self, locks: &Locks) -> Vec<Version> {
        let mut releases = Vec::new();
        for (owner, lock) in locks {
            let package = self.project.owner(owner);
            let unknown = lock
                .versions()
                .filter(|it| needs_a_row(&self.project, package, it));
            releases.extend(unknown.map(|version| version.cut(2)));
        }
        releases
    }

    fn table_path(&self) -> PathBuf {
        let path = self.project.root.join(COMPAT_TABLE);
        let other = path.with_extension("yml");
        if other.exists() { other } else { path }
    }

    fn table_with_rows(&self, releases: &[Version]) -> Result<String, ProjectError> {
        let path = self.table_path();
        Ok(with_rows(
            &std::fs::read_to_string(&path).at(&path)?,
            releases,
        )?)
    }
}

fn parse(text: &str) -> Result<Compat, Problem> {
    read_compat(Source {
        path: COMPAT_TABLE.to_owned(),
        text: fs::plain_text(text),
    })
}

/// Returns the table with a new row for each of the `releases` that has no row yet.
pub fn with_rows(table: &str, releases: &[Version]) -> Result<String, Problem> {
    let line_end = if table.contains("\r\n") { "\r\n" } else { "\n" };
    let mut text = table.to_owned();
    for release in releases {
        let compat = parse(&text)?;
        if compat.support(release).is_some() {
            continue;
        }
        if !text.ends_with('\n') {
            text += line_end;
        }
        text += &row(&compat, release)
            .unwrap_or_default()
            .replace('\n', line_end);
        if !parse(&text).is_ok_and(|longer| longer.support(release).is_some()) {
            let problem = Problem::in_file(
                COMPAT_TABLE,
                format!("a row for CUDA {release} cannot be added at the end"),
            );
            return Err(
                problem.help("add the row yourself, as a copy of the row for the previous release")
            );
        }
    }
    Ok(text)
}

/// A compatibility table, split into its provisional rows and the rest.
pub struct Split {
    /// The CUDA releases that have a provisional row.
    pub rows: Vec<Version>,
    /// The table's text, without the provisional rows that nobody has edited after `with_rows` wrote them.
    pub rest: String,
}

pub fn split(table: &str) -> Split {
    let compat = parse(table).unwrap_or_default();
    let rows = Vec::from_iter(compat.provisional().cloned());
    let mut rest = table.to_owned();
    for text in rows.iter().filter_map(|release| row(&compat, release)) {
        rest = rest.replace(&text, "");
    }
    Split { rows, rest }
}

fn row(compat: &Compat, release: &Version) -> Option<String> {
    let (_, before) = compat.before(release)?;
    Some(format!(
        "{release}:\n  provisional: true  # A copy of the row before. Remove this line once the rest is confirmed.\n  \
         min-driver: {}\n  ptx-driver: {}\n  gcc: {}\n  clang: {}\n  sm: [{}]\n",
        before.min_driver,
        before.ptx_driver,
        before.gcc,
        before.clang,
        join(&before.sm, ", "),
    ))
}
