//! The small source folders of `tests/fixtures/sources`, which the tests serve instead of GitHub's archives.

use std::process::Command;

use serde_json::{Value, json};

use super::{Project, repository};

/// Packs the source folder `tree` under the name `top`. `options` go to tar, and choose the compression.
fn archive(tree: &str, top: &str, options: &[&str]) -> Vec<u8> {
    let packed = Command::new("tar")
        .args(["-c", &format!("--transform=s/^{tree}/{top}/")])
        .args(options)
        .arg(tree)
        .current_dir(repository().join("tests/fixtures/sources"))
        .output()
        .unwrap();
    assert!(packed.status.success(), "{packed:?}");
    packed.stdout
}

impl Project {
    /// Makes a small source folder the only release of a package that follows the tags of one of NVIDIA's repositories.
    pub fn lock_small_source(&self, package: &str, tag: &str) {
        let (name, label) = (package.split_once('/').unwrap().1, &tag[1..]);
        self.server.put(
            &format!("/NVIDIA/{name}/archive/refs/tags/{tag}.tar.gz"),
            archive(name, &format!("{name}-{label}"), &["-z"]),
        );
        // The frontend's spec has this distfile, which only USE=python unpacks.
        self.server
            .put_archive("/dmlc/dlpack/archive/refs/tags/v1.1.tar.gz", "no header");
        let version = label.split('-').next().unwrap();
        self.bash(&format!(
            "rm specs/{package}/lock.json; nvoverlay bump {package} --to {version}"
        ))
        .ok();
    }

    /// Makes a small source folder the release 1.0 of `app-misc/demo`, with this spec.
    pub fn with_tree(tree: &str, spec: &str) -> Self {
        let project = Self::empty();
        project.server.put(
            "/example/demo/archive/refs/tags/v1.0.tar.gz",
            archive(tree, "demo-1.0", &["-z"]),
        );
        project.write("specs/app-misc/demo/package.yaml", spec);
        project.run("bump demo --to 1.0").ok();
        project
    }

    /// Serves a feed of NVBit's releases, each with an archive for both CPU architectures.
    pub fn serve_nvbit(&self, tags: &[&str]) {
        let release = |tag: &&str| {
            let version = tag.trim_start_matches('v');
            let numbers = Vec::from_iter(version.split('.').map(|it| it.parse::<u32>().unwrap()));
            let options: &[_] = if numbers >= vec![1, 8, 1] {
                &["-j", "--exclude=Makefile"]
            } else {
                &["-j", "--exclude=cmake", "--exclude=CMakeLists.txt"]
            };
            let assets = ["x86_64", "aarch64"].map(|arch| {
                let top = if numbers >= vec![1, 7, 5] {
                    format!("nvbit_release_{arch}")
                } else {
                    "nvbit_release".to_owned()
                };
                let name = format!("nvbit-Linux-{arch}-{version}.tar.bz2");
                self.server.put(
                    &format!("/NVlabs/NVBit/releases/download/{tag}/{name}"),
                    archive("nvbit", &top, options),
                );
                json!({ "name": name })
            });
            json!({ "tag_name": tag, "assets": assets })
        };
        let releases = Value::from_iter(tags.iter().map(release));
        self.server.put_releases("NVlabs/NVBit", &releases);
    }
}
