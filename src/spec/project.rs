//! A project's settings and packages, after they have been read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::join;

use super::folder::{Entry, Folder};
use super::{Followed, Maintainer, PackageFile, Problem, Problems, Settings, Source, yaml};
use crate::cuda::Compat;
use crate::gentoo::PackageName;
use crate::sys::Files;

pub const COMPAT_TABLE: &str = "specs/compat.yaml";
pub const LICENSE_GROUPS: &str = "specs/files/profiles/license_groups";

#[derive(Debug, Clone)]
pub struct Project {
    pub root: PathBuf,
    pub settings: Settings,
    pub compat: Compat,
    pub maintainers: Vec<Maintainer>,
    pub packages: BTreeMap<PackageName, PackageFile>,
    /// The hand-written packages of an adopted overlay. `Workspace::load` adds the packages that have no spec.
    pub followed: BTreeMap<PackageName, Followed>,
    /// The contents of `specs/files/`, which go into the overlay unchanged.
    pub files: Files,
    /// The contents of `templates/`. Each file replaces the built-in template of the same name.
    pub templates: BTreeMap<String, String>,
    /// The packages that extend another package, by the name of that other package.
    heirs: BTreeMap<PackageName, Vec<PackageName>>,
}

impl Project {
    /// Reads the project. `is_ignored` takes a path relative to the root, and keeps files such as an editor's backups
    /// out of the overlay.
    pub fn load(root: &Path, is_ignored: &(dyn Fn(&str) -> bool + Sync)) -> Result<Self, Problems> {
        Self::load_checked_out(root, is_ignored, &|_, bytes| bytes)
    }

    /// Reads the project from a git checkout. `as_committed` takes a file's path relative to the root and the file's
    /// bytes, and undoes the changes that git made to those bytes at checkout.
    pub fn load_checked_out(
        root: &Path,
        is_ignored: &(dyn Fn(&str) -> bool + Sync),
        as_committed: &(dyn Fn(&str, Vec<u8>) -> Vec<u8> + Sync),
    ) -> Result<Self, Problems> {
        let folder = Folder {
            root,
            is_ignored,
            as_committed,
        };
        folder.is_folder("specs")?;
        let settings = folder
            .settings()
            .transpose()
            .ok_or_else(|| no_project(root))?;

        // Every part is read even after an error, so that one run reports all the problems.
        let mut problems = Problems::default();
        let settings = problems.keep(settings);
        let compat = problems.keep(folder.compat());
        let maintainers = problems.keep(folder.maintainers());
        let files = problems.keep(folder.files("specs/files"));
        let templates = problems.keep(folder.templates());
        let is_adopted = settings.as_ref().is_some_and(|it| it.adopted);
        let (mut packages, mut followed) = (Vec::new(), BTreeMap::new());
        for entry in problems
            .keep(folder.packages(is_adopted))
            .unwrap_or_default()
        {
            match entry {
                Entry::Generated(file) => packages.push(file),
                Entry::Followed(it) => drop(followed.insert(it.file.name.clone(), it)),
                Entry::OnlyHolds => {}
            }
        }
        let Some(settings) = settings else {
            return Err(problems);
        };
        problems.or(Self {
            root: root.to_owned(),
            settings,
            compat: compat.unwrap_or_default(),
            maintainers: maintainers.unwrap_or_default(),
            heirs: heirs(&packages),
            packages: packages
                .into_iter()
                .map(|package| (package.name.clone(), package))
                .collect(),
            followed,
            files: files.unwrap_or_default(),
            templates: templates.unwrap_or_default(),
        })
    }

    /// Returns the root of the project that `folder` is in. If `folder` is in no project, returns `folder`.
    pub fn find_root(folder: &Path) -> PathBuf {
        if !is_root(folder)
            && let Ok(absolute) = folder.canonicalize()
            && let Some(root) = absolute.ancestors().find(|above| is_root(above))
        {
            return root.to_owned();
        }
        folder.to_owned()
    }

    /// Lists the package that has a lock, and then the packages that share that lock.
    pub fn sharing<'a>(&'a self, owner: &'a PackageName) -> impl Iterator<Item = &'a PackageFile> {
        let heirs = self.heirs.get(owner).into_iter().flatten();
        [owner]
            .into_iter()
            .chain(heirs)
            .filter_map(|name| self.packages.get(name))
    }

    /// Returns the package whose lock records this package's releases. For a package with no spec, that
    /// is the package itself.
    pub fn owner_of<'a>(&'a self, name: &'a PackageName) -> &'a PackageName {
        self.packages
            .get(name)
            .map_or(name, PackageFile::lock_owner)
    }

    /// Lists the packages that have a lock or share one, whether they are generated or written by hand.
    pub fn all_packages(&self) -> impl Iterator<Item = &PackageFile> + Clone {
        let followed = self.followed.values().map(|it| &it.file);
        self.packages.values().chain(followed)
    }

    /// Returns the generated or hand-written package of this name. Panics if the project has no such package.
    pub fn owner(&self, name: &PackageName) -> &PackageFile {
        let followed = || &self.followed[name].file;
        self.packages.get(name).unwrap_or_else(followed)
    }

    /// Finds a package by `category/name`, or by its name alone if no other package has that name.
    pub fn package(&self, name: &str) -> Result<&PackageFile, Problem> {
        let names = self.all_packages().map(|it| &it.name);
        let is_named = |own: &&PackageName| own.as_str() == name || own.name() == name;
        let mut named = Vec::from_iter(names.clone().filter(is_named));
        // A generated package wins, so that a hand-written one cannot make a short name in a bot's command ambiguous.
        if named.iter().any(|it| self.packages.contains_key(*it)) {
            named.retain(|it| self.packages.contains_key(*it));
        }
        match named.as_slice() {
            [only] => Ok(self.owner(only)),
            [] => {
                let problem =
                    Problem::in_file("specs", format!("this project has no package `{name}`"));
                Err(problem.suggest(name, names.map(PackageName::as_str)))
            }
            several => {
                let problem = Problem::in_file(
                    "specs",
                    format!("`{name}` is ambiguous, because several packages have that name"),
                );
                Err(problem.help(format!("write {}", join(several, " or "))))
            }
        }
    }
}

/// Returns the package whose folder contains this file. The path is relative to the project's root.
pub fn package_of(path: &str) -> Option<PackageName> {
    match Vec::from_iter(path.splitn(4, '/'))[..] {
        ["specs", category, name, _] if category != "files" => {
            format!("{category}/{name}").parse().ok()
        }
        _ => None,
    }
}

pub fn read_compat(source: Source) -> Result<Compat, Problem> {
    yaml::parse(source)?.typed()
}

fn is_root(folder: &Path) -> bool {
    folder.join("specs/overlay.yaml").exists() || folder.join("specs/overlay.yml").exists()
}

fn no_project(root: &Path) -> Problem {
    let settings = root.join("specs/overlay.yaml");
    Problem::in_file(
        settings.display(),
        "this file is missing, so the folder is not an nvoverlay project",
    )
    .help("name a project with -C DIR, or start one with `nvoverlay init DIR`")
}

fn heirs(packages: &[PackageFile]) -> BTreeMap<PackageName, Vec<PackageName>> {
    let mut heirs = BTreeMap::<_, Vec<_>>::new();
    for package in packages {
        if let Some(parent) = &package.base.extends {
            heirs
                .entry(parent.clone())
                .or_default()
                .push(package.name.clone());
        }
    }
    heirs
}
