//! The parts of the overlay and of ::gentoo that one answer from Portage depends on, and a digest of their contents.
//!
//! The digest does not cover file times or the location of a repository. So the answers stay valid when ::gentoo is
//! unpacked again.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sha2::Digest as _;

use super::profile_lines::{is_another_profile, is_by_package, lines_about, may_be_read};
use crate::execute::cache_keys;
use crate::execute::host::Host;
use crate::gentoo::Digest;
use crate::sys::Files;

/// The files that an answer depends on, as `container/inputs.py` writes them. Each path is checked in both
/// repositories, because a file in one can hide a file in the other.
#[derive(Debug, Serialize, Deserialize)]
pub struct Inputs {
    /// The files that Portage opened and the folders that it listed, or tried to.
    paths: Vec<String>,
    /// The folders of the profile and its parents.
    profiles: Vec<String>,
    /// In the profile, only the lines that may be about these packages count.
    packages: BTreeSet<String>,
}

#[derive(Clone, Copy)]
pub enum Repository<'a> {
    Folder(&'a Path),
    Files(&'a Files),
}

enum Node {
    Absent,
    File(Vec<u8>),
    /// A folder, with the names of its entries in sorted order.
    Folder(Vec<String>),
}

/// A reader of the repositories. It remembers what it has read, so create a new one whenever the files may have
/// changed.
pub struct Repositories<'a> {
    portage: Digest,
    all: Vec<Repository<'a>>,
    unchanged_since: Option<SystemTime>,
    paths: HashMap<String, Digest>,
    profiles: HashMap<(String, BTreeSet<String>), Digest>,
}

impl<'a> Repositories<'a> {
    pub fn new(host: &'a Host, overlay: Repository<'a>) -> Self {
        let tree = host.setup.tree.as_deref().map(Repository::Folder);
        Self {
            portage: cache_keys::portage(host),
            all: [overlay].into_iter().chain(tree).collect(),
            unchanged_since: None,
            paths: HashMap::new(),
            profiles: HashMap::new(),
        }
    }

    /// Makes it an error to read a file that changed after Portage was asked. That happens when a sync runs at the same
    /// time.
    pub fn unchanged_since(self, asked: SystemTime) -> Self {
        Self {
            unchanged_since: Some(asked),
            ..self
        }
    }

    pub(super) fn digest(&mut self, inputs: &Inputs) -> io::Result<Digest> {
        let mut hash = sha2::Sha256::new_with_prefix(self.portage.to_string());
        for path in &inputs.paths {
            if !self.paths.contains_key(path) {
                self.paths.insert(path.clone(), self.path_digest(path)?);
            }
            hash.update(self.paths[path].to_string());
        }
        for folder in &inputs.profiles {
            let key = (folder.clone(), inputs.packages.clone());
            if !self.profiles.contains_key(&key) {
                let digest = self.profile_digest(folder, &inputs.packages)?;
                self.profiles.insert(key.clone(), digest);
            }
            hash.update(self.profiles[&key].to_string());
        }
        Ok(Digest::from_bytes(&hash.finalize()))
    }

    fn path_digest(&self, path: &str) -> io::Result<Digest> {
        let mut parts = Vec::new();
        for repository in &self.all {
            parts.push(match self.read(*repository, path)? {
                Node::Absent => "absent".to_owned(),
                Node::File(bytes) => Digest::sha256(bytes).to_string(),
                Node::Folder(names) => format!("{names:?}"),
            });
        }
        Ok(Digest::sha256(parts.join("\n")))
    }

    fn profile_digest(&self, folder: &str, packages: &BTreeSet<String>) -> io::Result<Digest> {
        let mut parts = Vec::new();
        for (place, repository) in self.all.iter().enumerate() {
            let Node::Folder(names) = self.read(*repository, folder)? else {
                continue;
            };
            parts.push(format!("repository {place}"));
            for name in names.into_iter().filter(|name| may_be_read(name)) {
                let path = format!("{folder}/{name}");
                let node = self.read(*repository, &path)?;
                if matches!(node, Node::Folder(_)) && is_another_profile(&name) {
                    continue;
                }
                for (path, bytes) in self.files_in(*repository, path, node)? {
                    if is_by_package(&name) {
                        let text = String::from_utf8_lossy(&bytes);
                        parts.extend(lines_about(&text, packages).map(|it| format!("{name} {it}")));
                    } else {
                        parts.push(format!("{path} {}", Digest::sha256(bytes)));
                    }
                }
            }
        }
        Ok(Digest::sha256(parts.join("\n")))
    }

    fn files_in(
        &self,
        repository: Repository<'_>,
        path: String,
        node: Node,
    ) -> io::Result<Vec<(String, Vec<u8>)>> {
        let mut files = Vec::new();
        match node {
            Node::Absent => {}
            Node::File(bytes) => files.push((path, bytes)),
            Node::Folder(names) => {
                for path in names.iter().map(|name| format!("{path}/{name}")) {
                    let node = self.read(repository, &path)?;
                    files.extend(self.files_in(repository, path, node)?);
                }
            }
        }
        Ok(files)
    }

    fn read(&self, repository: Repository<'_>, path: &str) -> io::Result<Node> {
        match repository {
            Repository::Files(files) => Ok(read_in_memory(files, path)),
            Repository::Folder(root) => self.read_on_disk(&root.join(path)),
        }
    }

    fn read_on_disk(&self, path: &Path) -> io::Result<Node> {
        let facts = match path.metadata() {
            Err(it) if matches!(it.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(Node::Absent);
            }
            facts => facts?,
        };
        let node = if facts.is_dir() {
            let name = |entry: std::fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
            let names: Vec<_> = std::fs::read_dir(path)?.map_ok(name).try_collect()?;
            Node::Folder(names.into_iter().sorted().collect())
        } else if facts.is_file() {
            Node::File(std::fs::read(path)?)
        } else {
            return Err(ErrorKind::InvalidInput.into());
        };
        match self.unchanged_since {
            Some(asked) if changed_at(path)? > asked => {
                Err(io::Error::other("the file has changed"))
            }
            _ => Ok(node),
        }
    }
}

/// Returns the file's ctime. rsync and tar set the modification time of a file, but they cannot set the ctime.
fn changed_at(path: &Path) -> io::Result<SystemTime> {
    let facts = path.metadata()?;
    let age = Duration::new(facts.ctime().unsigned_abs(), facts.ctime_nsec() as u32);
    Ok(SystemTime::UNIX_EPOCH + age)
}

fn read_in_memory(files: &Files, path: &str) -> Node {
    if let Some(bytes) = files.get(path) {
        return Node::File(bytes.clone());
    }
    let folder = format!("{path}/");
    let below = files.range(folder.clone()..);
    let below = below.map_while(|(path, _)| path.strip_prefix(&folder)?.split('/').next());
    match Vec::from_iter(below.map(str::to_owned).sorted().dedup()) {
        names if names.is_empty() => Node::Absent,
        names => Node::Folder(names),
    }
}
