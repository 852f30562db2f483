//! Reads a project's folder: settings, compatibility table, specs, and the files that go with them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::join;
use rayon::prelude::*;

use super::yaml::{self, Node};
use super::{Maintainer, PackageFile, Problem, Problems, Settings, Source, maintainers};
use crate::cuda::Compat;
use crate::gentoo::{PackageName, Version};
use crate::sys::Files;
use crate::sys::{At, FsError, fs};

/// In MiB. The longest shipped spec has 4 KiB.
const MAX_TEXT: u64 = 1;
/// In MiB, for patches and the like.
const MAX_FILE: u64 = 16;

#[derive(Debug, Clone)]
pub struct Project {
    pub root: PathBuf,
    pub settings: Settings,
    pub compat: Compat,
    pub maintainers: Vec<Maintainer>,
    pub packages: BTreeMap<PackageName, PackageFile>,
    /// `specs/files/`, which goes into the overlay as it is.
    pub files: Files,
    /// `templates/`, which takes the place of built-in templates of the same name.
    pub templates: BTreeMap<String, String>,
    /// For each package that others extend, those others.
    heirs: BTreeMap<PackageName, Vec<PackageName>>,
}

impl Project {
    /// `is_ignored` takes a path from the root, and keeps an editor's leftovers out of the overlay.
    pub fn load(root: &Path, is_ignored: &(dyn Fn(&str) -> bool + Sync)) -> Result<Self, Problems> {
        let folder = Folder { root, is_ignored };
        folder.is_folder("specs")?;
        let Some(settings) = folder.yaml("specs/overlay").transpose() else {
            let problem = Problem::in_file(
                root.join("specs/overlay.yaml").display(),
                "this is no nvoverlay project",
            );
            return Err(problem
                .help("name one with -C DIR, or start one with `nvoverlay init DIR`")
                .into());
        };
        let mut problems = Problems::default();
        let settings = problems.keep(settings.and_then(|tree| read_settings(&tree)));
        let compat = problems.keep(
            folder
                .yaml("specs/compat")
                .and_then(|tree| tree.map(|t| t.typed()).transpose()),
        );
        let maintainers = problems.keep(
            folder
                .text("metadata.xml")
                .and_then(|source| source.map(maintainers::read).transpose()),
        );
        let files = problems.keep(folder.read_all("specs/files", |path| fs::read(path, MAX_FILE)));
        let templates =
            problems.keep(folder.read_all("templates", |path| fs::read_text(path, MAX_TEXT)));
        let packages = problems.keep(folder.packages());
        let mut heirs = BTreeMap::<_, Vec<_>>::new();
        for package in packages.iter().flatten() {
            if let Some(parent) = &package.base.extends {
                heirs
                    .entry(parent.clone())
                    .or_default()
                    .push(package.name.clone());
            }
        }
        let project = || {
            Some(Self {
                root: root.to_owned(),
                settings: settings?,
                compat: compat?.unwrap_or_default(),
                maintainers: maintainers?.unwrap_or_default(),
                packages: packages?
                    .into_iter()
                    .map(|package| (package.name.clone(), package))
                    .collect(),
                files: files?,
                templates: templates?,
                heirs,
            })
        };
        project().ok_or(problems)
    }

    /// The root of the project that `folder` is in, or else `folder`.
    pub fn find_root(folder: &Path) -> PathBuf {
        let is_root = |folder: &&Path| {
            ["yaml", "yml"]
                .iter()
                .any(|end| folder.join(format!("specs/overlay.{end}")).exists())
        };
        let whole = folder.canonicalize().ok().filter(|_| !is_root(&folder));
        let above = whole
            .iter()
            .flat_map(|whole| whole.ancestors())
            .find(is_root);
        above.unwrap_or(folder).to_owned()
    }

    /// A lock's owner, and then the packages that use its lock.
    pub fn sharing<'a>(&'a self, owner: &'a PackageName) -> impl Iterator<Item = &'a PackageFile> {
        let heirs = self.heirs.get(owner).into_iter().flatten();
        [owner]
            .into_iter()
            .chain(heirs)
            .filter_map(|name| self.packages.get(name))
    }

    /// A package by `category/name`, or by its name alone if no other has it.
    pub fn package(&self, name: &str) -> Result<&PackageFile, Problem> {
        let is_named =
            |package: &&PackageFile| &*package.name == name || package.name.name() == name;
        match self.packages.values().filter(is_named).collect::<Vec<_>>()[..] {
            [package] => Ok(package),
            [] => Err(
                Problem::in_file("specs", format!("this project has no package `{name}`"))
                    .suggest(name, self.packages.keys().map(PackageName::as_str)),
            ),
            ref several => Err(
                Problem::in_file("specs", format!("`{name}` is ambiguous")).help(format!(
                    "write {}",
                    join(several.iter().map(|package| &package.name), " or ")
                )),
            ),
        }
    }
}

/// The package whose folder has the file at this path from the project's root.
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

fn read_settings(tree: &Node) -> Result<Settings, Problem> {
    let settings: Settings = tree.typed()?;
    match [
        ("hashes", settings.hashes.is_empty()),
        ("arches", settings.arches.is_empty()),
    ]
    .iter()
    .find(|key| key.1)
    {
        Some((key, _)) => Err(tree
            .nearest(&[key])
            .problem(format!("{key} needs at least one value"))),
        None => Ok(settings),
    }
}

struct Folder<'a> {
    root: &'a Path,
    is_ignored: &'a (dyn Fn(&str) -> bool + Sync),
}

impl Folder<'_> {
    fn text(&self, path: &str) -> Result<Option<Source>, Problem> {
        let text = fs::optional(fs::read_text(&self.root.join(path), MAX_TEXT))?;
        Ok(text.map(|text| Source {
            path: path.to_owned(),
            text,
        }))
    }

    /// Reads `stem.yaml` or `stem.yml`.
    fn yaml(&self, stem: &str) -> Result<Option<Node>, Problem> {
        match (
            self.text(&format!("{stem}.yaml"))?,
            self.text(&format!("{stem}.yml"))?,
        ) {
            (Some(one), Some(other)) => Err(Problem::in_file(
                other.path,
                format!("there is also {}", one.path),
            )
            .help("keep one of the two")),
            (one, other) => one.or(other).map(yaml::parse).transpose(),
        }
    }

    fn read_all<T>(
        &self,
        folder: &str,
        read: fn(&Path) -> Result<T, FsError>,
    ) -> Result<BTreeMap<String, T>, FsError> {
        let path = self.root.join(folder);
        fs::files_below(&path)?
            .into_iter()
            .filter(|name| !(self.is_ignored)(&format!("{folder}/{name}")))
            .map(|name| Ok((name.clone(), read(&path.join(name))?)))
            .collect()
    }

    /// Refuses a link, which could lead out of the project.
    fn is_folder(&self, path: &str) -> Result<bool, FsError> {
        let path = self.root.join(path);
        match fs::optional(std::fs::symlink_metadata(&path).at(&path))? {
            Some(metadata) if metadata.is_symlink() => Err(fs::not_plain(&path)),
            metadata => Ok(metadata.is_some_and(|metadata| metadata.is_dir())),
        }
    }

    fn subfolders(&self, folder: &str) -> Result<Vec<String>, FsError> {
        let path = self.root.join(folder);
        let mut names = Vec::new();
        for entry in std::fs::read_dir(&path).at(&path)? {
            let name = entry.at(&path)?.file_name().to_string_lossy().into_owned();
            if !name.starts_with('.') && self.is_folder(&format!("{folder}/{name}"))? {
                names.push(name);
            }
        }
        names.sort();
        Ok(names)
    }

    fn packages(&self) -> Result<Vec<PackageFile>, Problems> {
        let mut names = Vec::new();
        for category in self
            .subfolders("specs")?
            .into_iter()
            .filter(|name| name != "files")
        {
            names.extend(
                self.subfolders(&format!("specs/{category}"))?
                    .iter()
                    .map(|name| format!("{category}/{name}")),
            );
        }
        Problems::all(
            names
                .par_iter()
                .map(|name| self.package(name))
                .collect::<Vec<_>>(),
        )
    }

    fn package(&self, name: &str) -> Result<PackageFile, Problems> {
        let folder = format!("specs/{name}");
        let name: PackageName = name
            .parse()
            .map_err(|error| Problem::in_file(&folder, error))?;
        let missing = || {
            Problem::in_file(&folder, "there is no package.yaml here")
                .help("write one, or remove the folder")
        };
        let mut tree = self
            .yaml(&format!("{folder}/package"))?
            .ok_or_else(missing)?;
        let files_of = |name: &PackageName| {
            self.read_all(&format!("specs/{name}/files"), |path| {
                fs::read(path, MAX_FILE)
            })
        };
        let mut files = files_of(&name)?;

        if let Some(extends) = tree.get("extends") {
            let parent_name: PackageName = extends.typed()?;
            let is_there = self.is_folder(&format!("specs/{}", parent_name.category()))?
                && self.is_folder(&format!("specs/{parent_name}"))?;
            let parent = if is_there {
                self.yaml(&format!("specs/{parent_name}/package"))?
            } else {
                None
            };
            let Some(mut parent) = parent.filter(|parent| parent.get("extends").is_none()) else {
                let problem = extends.problem(format!("cannot extend {parent_name}"));
                return Err(problem
                    .help("name a package of this project that extends no other")
                    .into());
            };
            let shared = ["upstream", "distfiles", "releases"];
            if let Some(own) = shared.into_iter().find_map(|key| tree.get(key)) {
                return Err(own
                    .problem(format!("this package shares the releases of {parent_name}"))
                    .help("remove it")
                    .into());
            }
            parent.remove("moved-from");
            parent.merge(&tree);
            tree = parent;
            files = files_of(&parent_name)?.into_iter().chain(files).collect();
        }
        PackageFile::new(name, tree, files, self.kept(&format!("{folder}/stable"))?)
    }

    fn kept(&self, folder: &str) -> Result<BTreeMap<Version, Files>, Problem> {
        let mut kept = BTreeMap::<_, Files>::new();
        for (path, bytes) in self.read_all(folder, |path| fs::read(path, MAX_FILE))? {
            let stray = || {
                let problem = Problem::in_file(
                    format!("{folder}/{path}"),
                    "this is in no revision's folder",
                );
                problem.help("`generate --revbump` fills stable/; remove the file")
            };
            let (revision, inside) = path.split_once('/').ok_or_else(stray)?;
            let revision = revision.parse().map_err(|_| stray())?;
            kept.entry(revision)
                .or_default()
                .insert(inside.to_owned(), bytes);
        }
        Ok(kept)
    }
}
