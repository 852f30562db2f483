//! Updates a project's copies of the built-in files to the files that this program has.

use std::collections::BTreeMap;
use std::path::Path;

use super::built_in::{self, RECORD, SETTINGS, is_of_the_packages};
use super::scratch;
use super::{ProjectError, Workspace, provisional};
use crate::lock::{Lock, Release};
use crate::overlay::Action;
use crate::overlay::{Ledger, State};
use crate::render;
use crate::spec::{COMPAT_TABLE, Problem, Problems, Source, package_of};
use crate::sys::Files;
use crate::sys::{At, FileEdits, fs};

/// The size limit of a file, in MiB.
const MAX_FILE: u64 = 16;

#[derive(Debug, Default)]
pub struct Upgrade {
    pub changes: FileEdits,
    /// The files that stay because a person edited them, each with its diff to the built-in file.
    pub kept: BTreeMap<String, String>,
    /// The problems that keep the upgrade from adding new packages and versions, if there are such problems.
    pub held_back: Option<Problems>,
    /// The problems that will make `generate` fail after the upgrade.
    pub problems: Problems,
}

struct UpgradeFiles {
    project: Files,
    built_in: Files,
    /// The digests of the built-in files as of `init` or the last `upgrade`. The project may not have received them
    /// all.
    given: Ledger,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Novelties {
    Take,
    Leave,
}

impl Upgrade {
    pub fn new(root: &Path) -> Result<Self, ProjectError> {
        let files = UpgradeFiles::read(root)?;
        let whole = files.upgrade(Novelties::Take)?;
        if whole.problems.0.is_empty() {
            return Ok(whole);
        }
        // The project's own hashes or compatibility table may not suit a newer release, so try without new releases.
        let held_back = Some(whole.problems);
        Ok(Self {
            held_back,
            ..files.upgrade(Novelties::Leave)?
        })
    }

    /// Says what `apply` will do to each file. Call this before `apply`, because the answer depends on the disk.
    pub fn actions(&self, root: &Path) -> BTreeMap<&str, Action> {
        let mut actions = BTreeMap::new();
        for (path, content) in &self.changes {
            let action = match content {
                None => Action::Remove,
                Some(_) if root.join(path).exists() => Action::Update,
                Some(_) => Action::Add,
            };
            actions.insert(path.as_str(), action);
        }
        actions
    }

    /// Writes the changes. `RECORD` is written last, so that an interrupted run can be repeated.
    pub fn apply(&self, root: &Path, state: &State) -> Result<(), ProjectError> {
        for (path, content) in &self.changes {
            let path = root.join(path);
            match content {
                Some(bytes) => fs::replace(&path, state.scratch(), bytes)?,
                None => std::fs::remove_file(&path).at(&path)?,
            }
        }
        if self.held_back.is_none() {
            fs::replace(&root.join(RECORD), state.scratch(), built_in::record())?;
        }
        Ok(())
    }
}

impl UpgradeFiles {
    fn read(root: &Path) -> Result<Self, ProjectError> {
        let mut project = Files::new();
        for folder in ["specs", "templates"] {
            for name in fs::files_below(&root.join(folder))? {
                let path = format!("{folder}/{name}");
                project.insert(path.clone(), fs::read(&root.join(path), MAX_FILE)?);
            }
        }
        let record = fs::optional(fs::read_text(&root.join(RECORD), MAX_FILE))?;
        let mut built_in = built_in::with_templates();
        built_in.remove("metadata.xml");
        Ok(Self {
            project,
            built_in,
            given: Ledger::parse(&record.unwrap_or_default()),
        })
    }

    /// Returns a file's text with LF line ends, because git may have checked the file out with CRLF.
    fn text(&self, path: &str) -> Option<String> {
        Some(fs::plain_text(&String::from_utf8_lossy(
            self.project.get(path)?,
        )))
    }

    fn is_untouched(&self, path: &str) -> bool {
        self.text(path).is_some_and(|mut text| {
            if path == COMPAT_TABLE {
                text = provisional::split(&text).rest;
            }
            self.given.vouches_for(path, text.as_bytes())
                || self
                    .built_in
                    .get(path)
                    .is_some_and(|new| new == text.as_bytes())
        })
    }

    /// Checks whether the project should get a built-in file that it lacks. A file that a person removed is not
    /// restored.
    fn gains(&self, path: &str, novelties: Novelties) -> bool {
        if self.given.has_path(path) || path.starts_with("templates/") {
            return false;
        }
        let has_packages = self
            .project
            .keys()
            .any(|own| spec_of(own).as_ref() == Some(own) && self.given.has_path(own));
        match spec_of(path) {
            Some(spec) if self.project.contains_key(&spec) => self.is_untouched(&spec),
            Some(spec) => {
                has_packages && novelties == Novelties::Take && !self.given.has_path(&spec)
            }
            None => has_packages || !is_of_the_packages(path),
        }
    }

    fn upgrade(&self, novelties: Novelties) -> Result<Upgrade, ProjectError> {
        let mut upgrade = Upgrade::default();
        for (path, built_in) in &self.built_in {
            let new = String::from_utf8_lossy(built_in);
            let Some(old) = self.text(path) else {
                if self.gains(path, novelties) {
                    upgrade.changes.insert(path.clone(), Some(built_in.clone()));
                }
                continue;
            };
            match self.upgraded(path, &old, &new, novelties)? {
                Some(next) if next == old => {}
                Some(next) => {
                    upgrade
                        .changes
                        .insert(path.clone(), Some(next.into_bytes()));
                }
                // People are expected to edit the settings, so a diff is shown only if the built-in settings changed.
                None if path == SETTINGS && self.given.vouches_for(path, built_in) => {}
                None => {
                    upgrade.kept.insert(path.clone(), diff(path, &old, &new));
                }
            }
        }
        for path in self.given.paths().filter(|path| self.loses(path)) {
            upgrade.changes.insert(path.clone(), None);
        }
        upgrade.problems = self.try_out(&upgrade)?;
        Ok(upgrade)
    }

    /// Returns the new text of a file, or `None` if the file must stay because a person edited it.
    fn upgraded(
        &self,
        path: &str,
        old: &str,
        new: &str,
        novelties: Novelties,
    ) -> Result<Option<String>, ProjectError> {
        if path.ends_with("/lock.json") {
            return Ok(Some(self.merged_lock(path, old, new, novelties)?));
        }
        if !self.is_untouched(path) {
            return Ok(None);
        }
        if path == COMPAT_TABLE {
            return Ok(Some(provisional::with_rows(
                new,
                &provisional::split(old).rows,
            )?));
        }
        Ok(Some(new.to_owned()))
    }

    /// Checks whether to remove a file that is no longer built in. The file stays if its package's spec may need it.
    fn loses(&self, path: &str) -> bool {
        let is_upgraded =
            |spec: String| self.built_in.contains_key(&spec) && self.is_untouched(&spec);
        !self.built_in.contains_key(path)
            && self.is_untouched(path)
            && spec_of(path).is_none_or(is_upgraded)
    }

    /// Merges the built-in lock into the project's lock. Every version of the project stays, with its digests. If the
    /// project's lock was never bumped, it also gains the versions of the built-in lock.
    fn merged_lock(
        &self,
        path: &str,
        old: &str,
        new: &str,
        novelties: Novelties,
    ) -> Result<String, Problem> {
        if !spec_of(path).is_some_and(|spec| self.is_untouched(&spec)) {
            return Ok(old.to_owned());
        }
        let parse = |text: &str| {
            Lock::parse(Source {
                path: path.to_owned(),
                text: text.to_owned(),
            })
        };
        let before = parse(old)?;
        let mut lock = before.clone();
        let is_untouched = self.is_untouched(path) && novelties == Novelties::Take;
        let new = parse(new)?;
        for own in &mut lock.releases {
            add_shared_distfiles(own, &new);
        }
        for built_in in new.releases {
            let mut releases = lock.releases.iter_mut();
            if is_untouched {
                lock.insert(built_in);
            } else if let Some(own) = releases.find(|own| own.version == built_in.version) {
                add_lacking_files(own, built_in);
            }
        }
        Ok(if lock == before {
            old.to_owned()
        } else {
            lock.to_json()
        })
    }

    /// Renders the upgraded project in a scratch copy, and returns the problems.
    fn try_out(&self, upgrade: &Upgrade) -> Result<Problems, ProjectError> {
        let scratch = scratch::copy(&self.project, &upgrade.changes, &std::env::temp_dir())?;
        let rendered =
            Workspace::load(scratch.path()).and_then(|it| render::overlay(&it.project, &it.locks));
        Ok(rendered.err().unwrap_or_default())
    }
}

/// Adds the files that only the built-in release has, because the new spec may need a file that the old spec did not.
fn add_lacking_files(release: &mut Release, built_in: Release) {
    let mut lacking = built_in.files;
    lacking.retain(|file| release.files.iter().all(|own| own.role != file.role));
    release.files.extend(lacking);
    release
        .files
        .sort_by_key(|file| (file.role.extra, file.role.clone()));
}

/// Adds the extra distfiles that every built-in version has, because the new spec needs those for any version.
fn add_shared_distfiles(release: &mut Release, built_in: &Lock) {
    for file in built_in.files().filter(|file| file.role.extra.is_some()) {
        let is_shared = built_in
            .releases
            .iter()
            .all(|other| other.files.contains(file));
        if is_shared && release.files.iter().all(|own| own.name != file.name) {
            release.files.push(file.clone());
        }
    }
}

/// Returns the path of the spec of the package whose folder has this file.
fn spec_of(path: &str) -> Option<String> {
    package_of(path).map(|name| format!("specs/{name}/package.yaml"))
}

fn diff(path: &str, own: &str, built_in: &str) -> String {
    let diff = similar::TextDiff::from_lines(own, built_in);
    diff.unified_diff()
        .header(&format!("yours/{path}"), &format!("built-in/{path}"))
        .to_string()
}
