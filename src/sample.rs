//! Builds small projects from short descriptions, for the tests of the pure modules.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::gentoo::{Digest, HashKind, PackageName};
use crate::inventory::Inventory;
use crate::lock::{Attested, Lock, LockedFile, Locks, Origin, Release, Role};
use crate::plan::Planned;
use crate::project::{Snapshot, Workspace};
use crate::resolve::{self, Ebuild};
use crate::results::{CellResult, Run, Verdict};
use crate::spec::{PackageFile, Problems, Project};
use crate::sys::Files;

/// The start of the spec of a package that is built from source.
pub const SOURCE: &str = "upstream: {github: example/demo}\nbuild: {cmake: }\n";
/// The start of the spec of a binary package.
pub const BINARY: &str =
    "upstream: {nvidia-redist: {product: demo, component: demo}}\nbuild: {prebuilt: }\n";

const METADATA: &str = "description: A sample\nhomepage: https://example.org\nlicense: MIT\n";
const SETTINGS: &str = "name: sample
masters: [gentoo]
hashes: [SHA256]
arches: [amd64, arm64]
cuda: {toolkit: a/toolkit, majors: [11, 12, 13]}
";
const COMPAT: &str = "
12.9: {min-driver: 525, ptx-driver: 575, gcc: 14, clang: 19, sm: [70, 90]}
13.0: {min-driver: 580, ptx-driver: 580, gcc: 15, clang: 20, sm: [75, 90]}
";
const TOOLKIT: &str =
    "upstream: {nvidia-redist: {product: demo, components: [demo]}}\nbuild: {toolkit: }\n";

/// A project that a test is putting together. All packages are in the category `a`.
#[derive(Default)]
pub struct Draft {
    specs: BTreeMap<PackageName, String>,
    locks: Locks,
}

pub struct Sample {
    pub project: Project,
    pub locks: Locks,
}

impl Draft {
    /// Adds a package. The function `lock` describes the format of `releases`.
    pub fn with(mut self, name: &str, spec: &str, releases: &str) -> Self {
        self.specs
            .insert(package(name), format!("{METADATA}{spec}"));
        self.locks.insert(package(name), lock(name, releases));
        self
    }

    /// Adds two CUDA toolkits: 12.9, which runs on sm_70, and 13.0, which does not.
    pub fn with_toolkits(self) -> Self {
        self.with("toolkit", TOOLKIT, "12.9 amd64 arm64, 13.0 amd64 arm64")
    }

    pub fn try_load(self) -> Result<Sample, Problems> {
        let folder = tempfile::tempdir().unwrap();
        let specs = folder.path().join("specs");
        for (name, spec) in &self.specs {
            let folder = specs.join(name.as_str());
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::write(folder.join("package.yaml"), spec).unwrap();
        }
        std::fs::write(specs.join("overlay.yaml"), SETTINGS).unwrap();
        std::fs::write(specs.join("compat.yaml"), COMPAT).unwrap();
        Ok(Sample {
            project: Project::load(folder.path(), &|_| false)?,
            locks: self.locks,
        })
    }

    #[track_caller]
    pub fn load(self) -> Sample {
        self.try_load()
            .unwrap_or_else(|problems| panic!("{problems}"))
    }
}

impl Sample {
    /// Makes a project with one package, `a/demo`.
    #[track_caller]
    pub fn of(spec: &str, releases: &str) -> Self {
        Draft::default().with("demo", spec, releases).load()
    }

    pub fn file(&self, name: &str) -> &PackageFile {
        &self.project.packages[&package(name)]
    }

    #[track_caller]
    pub fn ebuilds(&self) -> Vec<Ebuild<'_>> {
        resolve::all(&self.project, &self.locks).unwrap_or_else(|problems| panic!("{problems}"))
    }

    pub fn snapshot(self) -> Snapshot {
        let overlay = self.bare_overlay();
        let Self { project, locks } = self;
        Snapshot::of_files(Workspace { project, locks }, overlay).unwrap()
    }

    /// Returns an overlay that has only an empty file for each ebuild.
    pub fn bare_overlay(&self) -> Files {
        self.ebuilds()
            .iter()
            .map(|ebuild| (ebuild.path(), Vec::new()))
            .collect()
    }
}

/// Returns the result of a cell that was built, and ran no test.
pub fn result(planned: &Planned) -> CellResult {
    static STORED: LazyLock<Run> = LazyLock::new(|| {
        serde_json::from_str(include_str!("../tests/fixtures/results-format-1.json")).unwrap()
    });
    let mut result = CellResult {
        cell: planned.cell.clone(),
        verdict: Verdict::Built,
        suites: Vec::new(),
        inventory: Inventory::default().into(),
        ..STORED.cells[0].clone()
    };
    result.provenance.inputs = Some(planned.build.inputs.clone());
    result.provenance.driver = None;
    result
}

pub fn package(name: &str) -> PackageName {
    format!("a/{name}").parse().unwrap()
}

/// Makes a lock from a list of releases with commas between them. A version alone gets a source archive. A version may
/// instead be followed by its binary archives. In `1.0, 2.0 amd64 arm64/13`, release 2.0 has one archive for any CUDA
/// on amd64, and one archive for CUDA 13 on arm64.
pub fn lock(name: &str, releases: &str) -> Lock {
    Lock {
        releases: releases
            .split_terminator(',')
            .map(|text| release(name, text))
            .collect(),
        ..Lock::default()
    }
}

pub fn release(name: &str, text: &str) -> Release {
    let mut words = text.split_whitespace();
    let version = words.next().unwrap();
    let stem = format!("{name}-{version}");
    let mut files = Vec::from_iter(words.map(|target| binary_archive(&stem, target)));
    if files.is_empty() {
        files.push(locked_file(&format!("{stem}.tar.gz"), Role::default()));
    }
    Release {
        version: version.parse().unwrap(),
        label: format!("v{version}").parse().unwrap(),
        commit: None,
        revbumps: BTreeMap::new(),
        copy: None,
        requires: Vec::new(),
        accepted: Default::default(),
        files,
    }
}

fn binary_archive(stem: &str, target: &str) -> LockedFile {
    let mut parts = target.split('/');
    let role = Role {
        platform: Some(serde_json::from_value(parts.next().into()).unwrap()),
        component: Some("demo".parse().unwrap()),
        cuda: parts.next().map(|major| major.parse().unwrap()),
        ..Role::default()
    };
    locked_file(
        &format!("{stem}-{}.tar.xz", target.replace('/', "-cuda")),
        role,
    )
}

/// Makes a locked file. Its size and digest are computed as if the file's contents were its name.
pub fn locked_file(name: &str, role: Role) -> LockedFile {
    let digest = Attested {
        hex: Digest::sha256(name),
        from: Origin::Download,
    };
    LockedFile {
        name: name.parse().unwrap(),
        role,
        url: format!("https://example.org/{name}").parse().ok(),
        folder: None,
        size: name.len() as u64,
        digests: [(HashKind::Sha256, digest)].into(),
    }
}
