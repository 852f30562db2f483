//! Reads a project's folder: settings, compatibility table, specs, and the files that go with them.

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;

use super::yaml::{self, Node};
use super::{
    FOLLOWED_LOCK, Followed, Maintainer, PackageFile, Problem, Problems, Settings, Source,
    maintainers,
};
use crate::cuda::Compat;
use crate::gentoo::{PackageName, Version};
use crate::sys::{At, Files, FsError, fs};

/// The size limit of a spec or a template, in MiB. A long spec has 5 KiB.
const MAX_TEXT: u64 = 1;
/// The size limit of a patch or a similar file, in MiB.
const MAX_FILE: u64 = 16;

/// The keys that a spec with `extends` may not set, because it has the releases of the package that it extends.
const SHARED_KEYS: [&str; 3] = ["upstream", "distfiles", "releases"];

/// The contents of a package's folder below `specs/`.
pub(super) enum Entry {
    Generated(PackageFile),
    Followed(Followed),
    OnlyHolds,
}

/// A project's folder. The methods take paths that are relative to `root`.
pub(super) struct Folder<'a> {
    pub root: &'a Path,
    pub is_ignored: &'a (dyn Fn(&str) -> bool + Sync),
    pub as_committed: &'a (dyn Fn(&str, Vec<u8>) -> Vec<u8> + Sync),
}

impl Folder<'_> {
    /// Reads `specs/overlay.yaml`. Returns `None` if that file is missing, which means that the folder
    /// is not a project.
    pub fn settings(&self) -> Result<Option<Settings>, Problem> {
        let Some(tree) = self.yaml("specs/overlay")? else {
            return Ok(None);
        };
        let settings: Settings = tree.typed()?;
        if settings.hashes.is_empty() {
            return Err(needs_a_value(&tree, "hashes"));
        }
        if settings.arches.is_empty() {
            return Err(needs_a_value(&tree, "arches"));
        }
        Ok(Some(settings))
    }

    pub fn compat(&self) -> Result<Compat, Problem> {
        match self.yaml("specs/compat")? {
            Some(tree) => tree.typed(),
            None => Ok(Compat::default()),
        }
    }

    pub fn maintainers(&self) -> Result<Vec<Maintainer>, Problem> {
        match self.text("metadata.xml")? {
            Some(source) => maintainers::read(source),
            None => Ok(Vec::new()),
        }
    }

    pub fn templates(&self) -> Result<BTreeMap<String, String>, FsError> {
        self.read_all("templates", |path| fs::read_text(path, MAX_TEXT))
    }

    pub fn files(&self, folder: &str) -> Result<Files, FsError> {
        let mut files = self.read_all(folder, |path| fs::read(path, MAX_FILE))?;
        for (name, bytes) in &mut files {
            *bytes = (self.as_committed)(&format!("{folder}/{name}"), std::mem::take(bytes));
        }
        Ok(files)
    }

    fn text(&self, path: &str) -> Result<Option<Source>, Problem> {
        let text = fs::optional(fs::read_text(&self.root.join(path), MAX_TEXT))?;
        Ok(text.map(|text| Source {
            path: path.to_owned(),
            text,
        }))
    }

    /// Reads `stem.yaml` or `stem.yml`.
    fn yaml(&self, stem: &str) -> Result<Option<Node>, Problem> {
        let long = self.text(&format!("{stem}.yaml"))?;
        let short = self.text(&format!("{stem}.yml"))?;
        if let (Some(long), Some(short)) = (&long, &short) {
            let problem = Problem::in_file(
                &short.path,
                format!(
                    "there is also {}, and only one of the two files may exist",
                    long.path
                ),
            );
            return Err(problem.help("keep one of the two, and remove the other"));
        }
        long.or(short).map(yaml::parse).transpose()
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

    /// Checks whether `path` is a folder. A symbolic link is an error, because it could lead out of the project.
    pub fn is_folder(&self, path: &str) -> Result<bool, FsError> {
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

    /// Reads each package's folder below `specs/`. Only an adopted overlay can have hand-written packages there.
    pub fn packages(&self, is_adopted: bool) -> Result<Vec<Entry>, Problems> {
        let mut categories = self.subfolders("specs")?;
        categories.retain(|name| name != "files");
        let mut names = Vec::new();
        for category in categories {
            for name in self.subfolders(&format!("specs/{category}"))? {
                names.push(format!("{category}/{name}"));
            }
        }
        let entries = names.par_iter().map(|name| self.entry(name, is_adopted));
        Problems::all(entries.collect::<Vec<_>>())
    }

    fn entry(&self, name: &str, is_adopted: bool) -> Result<Entry, Problems> {
        let folder = format!("specs/{name}");
        let name: PackageName = name
            .parse()
            .map_err(|error| Problem::in_file(&folder, error))?;
        let has_only_holds =
            || fs::files_below(&self.root.join(&folder)).is_ok_and(|it| it == [FOLLOWED_LOCK]);
        match self.yaml(&format!("{folder}/package"))? {
            Some(tree) if is_adopted && Followed::is_correction(&tree) => {
                Ok(Entry::Followed(Followed::new(name, Some(&tree))?))
            }
            Some(tree) => self.package(name, tree).map(Entry::Generated),
            None if is_adopted && has_only_holds() => Ok(Entry::OnlyHolds),
            None => {
                let problem = Problem::in_file(&folder, "there is no package.yaml here");
                Err(problem
                    .help("write a package.yaml, or remove the folder")
                    .into())
            }
        }
    }

    fn package(&self, name: PackageName, mut tree: Node) -> Result<PackageFile, Problems> {
        let folder = format!("specs/{name}");
        let mut files = self.files(&format!("{folder}/files"))?;
        if let Some(extends) = tree.get("extends") {
            let parent: PackageName = extends.typed()?;
            let inherited = self.extensible_spec(&parent)?.ok_or_else(|| {
                let problem = extends.problem(format!("cannot extend {parent}"));
                problem.help("name a package of this project whose own spec has no `extends`")
            })?;
            tree = extend(&parent, inherited, &tree)?;
            let inherited_files = self.files(&format!("specs/{parent}/files"))?;
            files = inherited_files.into_iter().chain(files).collect();
        }
        PackageFile::new(name, tree, files, self.kept(&format!("{folder}/stable"))?)
    }

    fn extensible_spec(&self, name: &PackageName) -> Result<Option<Node>, Problem> {
        let is_there = self.is_folder(&format!("specs/{}", name.category()))?
            && self.is_folder(&format!("specs/{name}"))?;
        if !is_there {
            return Ok(None);
        }
        let tree = self.yaml(&format!("specs/{name}/package"))?;
        Ok(tree.filter(|tree| tree.get("extends").is_none()))
    }

    fn kept(&self, folder: &str) -> Result<BTreeMap<Version, Files>, Problem> {
        let mut kept = BTreeMap::<_, Files>::new();
        for (path, bytes) in self.files(folder)? {
            let stray = || {
                let problem = Problem::in_file(
                    format!("{folder}/{path}"),
                    "this file is not in the folder of a revision",
                );
                problem.help("remove the file; only `generate --revbump` should write to stable/")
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

fn extend(parent: &PackageName, mut inherited: Node, own: &Node) -> Result<Node, Problem> {
    if let Some(shared) = SHARED_KEYS.into_iter().find_map(|key| own.get(key)) {
        let problem = shared.problem(format!(
            "this package shares the releases of {parent}, so it cannot set this key"
        ));
        return Err(problem.help("remove the key"));
    }
    inherited.remove("moved-from");
    inherited.merge(own);
    Ok(inherited)
}

fn needs_a_value(tree: &Node, key: &str) -> Problem {
    tree.nearest(&[key])
        .problem(format!("{key} needs at least one value"))
}
