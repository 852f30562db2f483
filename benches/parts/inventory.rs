//! The benchmark of recording the installed files of a real CUDA toolkit.

use std::time::Duration;

use serde_json::json;

use crate::PROGRAM;
use crate::support::{Demo, Project, repository};

const TOOLKIT_SPEC: &str = r#"
description: A whole toolkit, from one archive
homepage: https://example.org
license: NVIDIA-CUDA
upstream:
  nvidia-redist: {product: cuda, components: [cuda_nvcc]}
build:
  toolkit:
    products: {libraries: [cudart, cublas]}
phases:
  pkg_postinst: echo "merged at ${EPOCHREALTIME}"
"#;

/// Installs the real files in `$NVOVERLAY_TOOLKIT` as one package, and times the recording of the installed files.
pub fn inventory() {
    let Ok(folder) = std::env::var("NVOVERLAY_TOOLKIT") else {
        println!(
            "inventory: DID NOT RUN. Set NVOVERLAY_TOOLKIT to a folder with a real toolkit's files."
        );
        return;
    };
    let project = Project::empty();
    project.edit("specs/overlay.yaml", "[amd64, arm64]", "[amd64]");
    project.write("specs/dev-util/whole-toolkit/package.yaml", TOOLKIT_SPEC);
    lock_folder(&project, &folder);

    let test = format!(
        "command time -f %M -o ../memory {PROGRAM} test --build-only --sm 90 --accept-license '*' {}",
        Demo::setup("bubblewrap").join(" ")
    );
    // `time` does not wait for the container's processes, so this thread watches the script's memory.
    let script_memory = std::thread::scope(|scope| {
        let run = scope.spawn(|| project.bash(&test).ok());
        let mut peak = 0.0;
        while !run.is_finished() {
            peak = peak_memory_of("inventory.py\0dev-util/whole-toolkit-").max(peak);
            std::thread::sleep(Duration::from_millis(100));
        }
        peak
    });
    assert!(script_memory > 0.0, "inventory.py was never seen");

    let number = |script: &str| -> f64 { project.bash(script).ok().stdout.trim().parse().unwrap() };
    let merged = number("grep -rhoPm1 '^merged at \\K[\\d.]+' results | sort -u");
    // The cache keeps a second, later copy with the verdict. The earliest file shows when the record was first stored.
    let stored =
        number("find ../cache -name inventory.json.zst -printf '%T@\\n' | sort -n | sed -n 1p");
    let own_memory = number("cat ../memory") / 1024.0;
    let inventory = project
        .bash("zstd -dc results/cells/*/inventory.json.zst")
        .ok()
        .json();
    println!(
        "{:<58} {:>8.3} s {:>6.0} MiB",
        "inventory, from the merge until it is stored",
        stored - merged,
        own_memory + script_memory
    );
    println!(
        "  {own_memory:.0} MiB for nvoverlay, and {script_memory:.0} MiB for inventory.py with its children"
    );
    println!(
        "  {:.1} GiB in {} files, of which {} were read as ELF",
        inventory["size"].as_f64().unwrap() / f64::from(1 << 30),
        inventory["files"].as_array().unwrap().len(),
        inventory["binaries"].as_object().unwrap().len()
    );
}

/// Packs the folder into DISTDIR, and locks it as the only archive of a CUDA release.
fn lock_folder(project: &Project, folder: &str) {
    let name = "cuda_nvcc-linux-x86_64-12.9.2-archive.tar.xz";
    let store = "import sys, stored_xz; stored_xz.store(sys.stdin.buffer, sys.stdout.buffer)";
    let pack = format!(
        "mkdir -p $DISTDIR; cd '{}'
        tar -C '{folder}' -c --transform='s,^\\.,top,S' . | PYTHONPATH=tests/survey python3 -Bc '{store}' >$DISTDIR/{name}
        sha256sum <$DISTDIR/{name} | cut -d' ' -f1; stat -c %s $DISTDIR/{name}",
        repository().display()
    );
    let printed = project.bash(&pack).ok().stdout;
    let (digest, size) = printed.trim().split_once('\n').unwrap();
    let file = json!({ "relative_path": name, "sha256": digest, "size": size });
    let feed = json!({ "cuda_nvcc": { "version": "12.9.2", "linux-x86_64": file } });
    project.server.put(
        "/compute/cuda/redist/redistrib_12.9.2.json",
        feed.to_string(),
    );
    // `bump` asks whether the server has the archive, and downloads none.
    project
        .server
        .put(&format!("/compute/cuda/redist/{name}"), "");
    project.run("bump whole-toolkit --to 12.9.2").ok();
}

/// Adds up the peak resident sets, in MiB, of each process whose command line has this text, and of its children.
fn peak_memory_of(text: &str) -> f64 {
    let read = |id: &str, name| std::fs::read_to_string(format!("/proc/{id}/{name}")).ok();
    let has_text = |id: &str| read(id, "cmdline").is_some_and(|line| line.contains(text));
    let peak = |process: std::fs::DirEntry| {
        let id = process.file_name().into_string().ok()?;
        let status = read(&id, "status")?;
        let field = |name| status.split_once(name)?.1.split_whitespace().next();
        let kibibytes: f64 = field("\nVmHWM:")?.parse().ok()?;
        (has_text(&id) || has_text(field("\nPPid:")?)).then_some(kibibytes / 1024.0)
    };
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    processes.filter_map(peak).sum()
}
