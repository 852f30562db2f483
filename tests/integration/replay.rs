//! Tests that replay NVIDIA's real redistrib files. The folder `NVOVERLAY_REDISTRIB` has a subfolder for each product.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Project, Ran};

struct Published {
    label: String,
    path: PathBuf,
    feed: Value,
}

fn products() -> Vec<(String, Vec<Published>)> {
    let root = PathBuf::from(
        std::env::var_os("NVOVERLAY_REDISTRIB").expect("NVOVERLAY_REDISTRIB is not set"),
    );
    let folders = std::fs::read_dir(root)
        .unwrap()
        .flatten()
        .filter(|entry| entry.path().is_dir());
    let products = Vec::from_iter(folders.map(|entry| {
        (
            entry.file_name().into_string().unwrap(),
            in_order(&entry.path()),
        )
    }));
    assert!(!products.is_empty());
    products
}

/// Reads the redistrib files in the order of their release dates.
/// If any file has no date, the order is that of upstream's names for the releases.
fn in_order(folder: &Path) -> Vec<Published> {
    let read = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().unwrap();
        Some(Published {
            label: name
                .strip_prefix("redistrib_")?
                .strip_suffix(".json")?
                .to_owned(),
            feed: serde_json::from_slice(&std::fs::read(entry.path()).unwrap()).unwrap(),
            path: entry.path(),
        })
    };
    let mut files = Vec::from_iter(
        std::fs::read_dir(folder)
            .unwrap()
            .flatten()
            .filter_map(read),
    );
    files.sort_by_key(|file| {
        Vec::from_iter(
            file.label
                .split('.')
                .map(|number| number.parse::<u32>().unwrap()),
        )
    });
    if files
        .iter()
        .all(|file| file.feed["release_date"].is_string())
    {
        files.sort_by_key(|file| file.feed["release_date"].to_string());
    }
    files
}

/// A replay of one product. The project has the shipped spec with an empty lock, or else the spec that `new` writes.
struct Replay<'a> {
    project: Project,
    product: &'a str,
}

impl<'a> Replay<'a> {
    fn new(product: &'a str, first: &Published) -> Self {
        let project = Project::frozen();
        project.bash("rm specs/*/*/lock.json").ok();
        let replay = Self { project, product };
        replay.serve(first);
        if replay.project.bash(&format!("ls specs/*/{product}")).code != Some(0) {
            let components = first
                .feed
                .as_object()
                .unwrap()
                .iter()
                .filter(|(_, it)| it.is_object());
            let component = components.map(|(name, _)| name).min().unwrap();
            replay
                .project
                .run(&format!(
                    "new dev-libs/{product} --redist {product} --component {component}"
                ))
                .ok();
        }
        replay
    }

    fn serve(&self, file: &Published) {
        let base = format!("/compute/{}/redist", self.product);
        self.project.server.put(
            &format!("{base}/redistrib_{}.json", file.label),
            std::fs::read(&file.path).unwrap(),
        );
        let mut values = vec![&file.feed];
        while let Some(value) = values.pop() {
            values.extend(
                value
                    .as_object()
                    .into_iter()
                    .flat_map(|object| object.values()),
            );
            // The real archives are not available. An empty file answers a HEAD request, and gives no size.
            if let Some(path) = value["relative_path"].as_str() {
                self.project.server.put(&format!("{base}/{path}"), "");
            }
        }
    }

    /// Bumps to the release in `file`. TensorRT has no redistrib feed, so files from other packagers replace its pages.
    fn bump(&self, file: &Published, options: &str) -> Ran {
        let digests = if self.product == "tensorrt" {
            format!("--digests {}", file.path.display())
        } else {
            String::new()
        };
        self.project
            .run(&format!("bump {} {options} {digests}", self.product))
    }
}

fn has_cuda_variants(file: &Published) -> bool {
    file.feed.to_string().contains("\"cuda1")
}

#[test]
#[ignore = "needs NVIDIA's redistrib files"]
fn each_file_locks_and_renders_or_names_no_cuda_major() {
    for (product, files) in &products() {
        for file in files {
            let replay = Replay::new(product, file);
            let bumped = replay.bump(file, &format!("--to {}", file.label));
            println!("{product} {}: exit {:?}", file.label, bumped.code);
            if bumped.code == Some(0) {
                replay.project.run("check").ok();
            } else {
                assert!(!has_cuda_variants(file), "{}", bumped.stderr);
                bumped
                    .exits(2)
                    .says("does not say which CUDA major versions");
            }
        }
    }
}

#[test]
#[ignore = "needs NVIDIA's redistrib files"]
fn each_products_files_in_their_order_need_no_edit() {
    for (product, files) in &products() {
        let replay = Replay::new(product, &files[0]);
        // compat.yaml keeps only the first release of each CUDA major version, so each later release needs a
        // provisional row.
        let first_of_each_major =
            r"awk '/^[0-9]/ { split($1, it, /\./); keep = !seen[it[1]]++ } keep' specs/compat.yaml";
        replay
            .project
            .bash(&format!(
                "{first_of_each_major} > ../table; mv ../table specs/compat.yaml"
            ))
            .ok();
        for file in files {
            replay.serve(file);
            let bumped = replay.bump(file, "");
            println!(
                "{product} {}: exit {:?}\n{}",
                file.label, bumped.code, bumped.stdout
            );
            if bumped.code == Some(0) {
                bumped.never_says("it waits").never_says("no archive");
            } else {
                assert!(!has_cuda_variants(file), "{}", bumped.stderr);
                bumped
                    .exits(2)
                    .says("does not say which CUDA major versions");
            }
        }
        replay.project.run("check").ok();
        let newest = replay.project.run(&format!("outdated {product}"));
        assert!(
            product == "tensorrt" || newest.code == Some(0),
            "{}",
            newest.stdout
        );
    }
}
