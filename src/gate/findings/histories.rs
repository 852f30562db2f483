//! Tests the rules for findings on real release histories. `docs/contributing.md` says how to lay out their folder.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{Promise, compare};
use crate::cuda::Limit;
use crate::gentoo::Version;
use crate::inventory::{Inventory, Records};
use crate::results::{Effect, Finding};
use crate::spec::Project;
use crate::sys::fs;

/// The releases of one NVIDIA product. The product's folder has a name like `cudnn` or `cudnn-cu12`.
struct Product<'a> {
    project: &'a Project,
    folder: PathBuf,
    name: String,
    cuda: Option<Version>,
}

impl<'a> Product<'a> {
    fn at(project: &'a Project, folder: PathBuf) -> Self {
        let whole = folder.file_name().unwrap().to_str().unwrap().to_owned();
        let split = whole
            .rsplit_once("-cu")
            .filter(|it| it.1.parse::<u32>().is_ok());
        let (name, major) = split.unzip();
        let newest = major.map(|it| format!("{it}.99").parse().unwrap());
        Self {
            name: name.unwrap_or(&whole).to_owned(),
            cuda: newest.map(|it| project.compat.before(&it).unwrap().0.clone()),
            project,
            folder,
        }
    }

    /// Reads the files of one release. A product with no spec gets one subslot for each major version, which is
    /// stricter than the subslot of a CUDA toolkit.
    fn inventory(&self, version: &Version) -> Inventory {
        let root = self.folder.join(version.to_string());
        let mut records = Records {
            slot: version.cut(1).to_string(),
            size: fs::size_below(&root),
            ..Records::default()
        };
        if let Ok(file) = self.project.package(&self.name) {
            let spec = file.spec(version).unwrap();
            records.slot = spec
                .slot
                .as_ref()
                .map_or(String::new(), |it| it.expand(&file.name, version));
            records.license = spec.license.to_string();
        }
        for entry in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap) {
            let path = entry
                .path()
                .strip_prefix(&root)
                .unwrap()
                .display()
                .to_string();
            let name = entry.file_name().to_string_lossy().to_lowercase();
            if entry.file_type().is_file()
                && name.split(['.', '-', '_']).next() == Some("license")
                && entry.depth() <= 3
            {
                let text = std::fs::read(entry.path()).unwrap();
                records
                    .licences
                    .push(String::from_utf8_lossy(&text).into_owned().into());
            }
            records
                .files
                .extend((!entry.file_type().is_dir()).then(|| format!("/{path}")));
        }
        let mut inventory = Inventory::read(records, &root).unwrap();
        // The ebuilds install a wheel's files without its metadata.
        inventory.requirements.clear();
        inventory
    }

    /// Compares two releases, under the limits that the spec gives to the version `promised`.
    fn findings(&self, old: &Version, new: &Version, promised: &Version) -> Vec<Finding> {
        let limits_of =
            |file: &crate::spec::PackageFile| file.spec(promised).unwrap().cuda.limits.clone();
        let limits: Vec<Limit> = self
            .project
            .package(&self.name)
            .map(limits_of)
            .unwrap_or_default();
        let promise = Promise {
            version: new.clone(),
            limits: Some(&limits),
            compat: &self.project.compat,
            cuda: self.cuda.as_ref(),
            is_for_jetson: false,
            replaced: None,
        };
        compare(Some(&self.inventory(old)), &self.inventory(new), &promise)
    }
}

fn releases() -> PathBuf {
    std::env::var_os("NVOVERLAY_RELEASES")
        .expect("NVOVERLAY_RELEASES names the folder")
        .into()
}

fn shipped() -> Project {
    Project::load(Path::new(env!("CARGO_MANIFEST_DIR")), &|_| false).unwrap()
}

fn folders(parent: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = std::fs::read_dir(parent).unwrap();
    entries
        .map(|it| it.unwrap().path())
        .filter(|it| it.is_dir())
        .sorted()
}

fn holds(findings: &[Finding]) -> bool {
    findings.iter().any(|it| it.effect == Effect::Holds)
}

#[test]
#[ignore = "needs real releases in NVOVERLAY_RELEASES: use tests/run"]
fn at_most_one_real_release_in_ten_is_held() {
    let project = shipped();
    let (mut pairs, mut held) = (0, 0);
    for folder in folders(&releases()) {
        let product = Product::at(&project, folder);
        let names = folders(&product.folder)
            .map(|it| it.file_name().unwrap().to_str().unwrap().parse::<Version>());
        for (old, new) in names.map(Result::unwrap).sorted().tuple_windows() {
            let findings = product.findings(&old, &new, &new);
            println!("{} {old} to {new}", product.name);
            findings.iter().for_each(|it| println!("    {it}"));
            pairs += 1;
            held += usize::from(holds(&findings));
        }
    }
    println!("{held} of {pairs} are held");
    assert!(pairs >= 30 && held * 10 <= pairs);
}

#[test]
#[ignore = "needs real releases in NVOVERLAY_RELEASES: use tests/run"]
fn cudnn_9_11_is_held_only_while_its_spec_promises_sm_70() {
    let project = shipped();
    let cudnn = Product::at(&project, releases().join("cudnn-cu12"));
    let [old, new] = ["9.10.2.21", "9.11.0.98"].map(|it| it.parse().unwrap());
    let promising = cudnn.findings(&old, &new, &old);
    let holding = promising.iter().filter(|it| it.effect == Effect::Holds);
    assert!(
        holding
            .clone()
            .any(|it| it.text.contains("sm_70") && it.text.contains("libcudnn_adv"))
    );
    assert!(
        holding
            .filter_map(|it| it.yaml.as_ref())
            .any(|it| it.contains(r#"{cuda: 12, sm: ">=75"}"#))
    );
    assert!(!holds(&cudnn.findings(&old, &new, &new)));
}
