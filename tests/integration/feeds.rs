//! Tests of each kind of feed, with the irregularities that real feeds have.

use serde_json::json;

use crate::support::{Project, SOURCE_SPEC, redistrib, run, sha256};

const LIBRARY: &str = "specs/dev-libs/lib/package.yaml";
const FEED: &str = "/compute/lib/redist/redistrib_1.0.0.json";

fn library() -> Project {
    let project = Project::empty();
    let spec = SOURCE_SPEC
        .replace(
            "github: example/demo",
            "nvidia-redist: {product: lib, component: liblib}",
        )
        .replace("cmake", "prebuilt");
    project.write(LIBRARY, spec);
    project
}

#[test]
fn a_librarys_irregular_feed_locks_and_says_what_it_left_out() {
    let project = library();
    let mut feed = redistrib(
        &project.server,
        "lib",
        "1.0.0",
        &[
            "liblib 1.0.0.07 linux-x86_64 cuda10",
            "liblib 1.0.0.07 linux-x86_64 cuda12",
            "liblib 1.0.0.07 linux-x86_64 cuda13.1",
            "liblib 1.0.0.07 linux-sbsa cuda12",
            "liblib 1.0.0.07 linux-aarch64 cuda12",
            "liblib 1.0.0.07 linux-ppc64le cuda12",
            "liblib 1.0.0.07 linux-riscv64 cuda12",
            "liblib 1.0.0.07 windows-arm64 cuda12",
            "lib_samples 1.0.0.07 source cuda12",
            "lib_jit 1.0.0.07 linux-x86_64",
        ],
    );
    feed["liblib"]["cuda_variant"] = json!(["10", "12"]);
    feed["lib_jit"]["linux-x86_64"]["relative_path"] = json!("../unused and never read");
    project.server.put(FEED, format!("\u{feff}\n{feed:#}"));

    let bumped = project
        .run("bump lib")
        .ok()
        .says("add 1.0.0.07")
        .says("CUDA 10")
        .says("linux-riscv64")
        .says("lib_jit");
    bumped
        .never_says("ppc64le")
        .never_says("windows")
        .never_says("samples");
    assert_eq!(
        project
            .read("overlay/dev-libs/lib/Manifest")
            .lines()
            .count(),
        3
    );
    let ebuild = project.read("overlay/dev-libs/lib/lib-1.0.0.07.ebuild");
    assert!(
        ebuild.contains(
            "REQUIRED_USE=\"\n\tamd64? ( || ( cuda12 cuda13 ) )\n\tarm64? ( cuda12 )\n\""
        ),
        "{ebuild}"
    );
    assert!(!ebuild.contains("127.0.0.1"));

    // NVIDIA also serves the same release under its four-part version.
    project.server.put(
        "/compute/lib/redist/redistrib_1.0.0.07.json",
        feed.to_string(),
    );
    project.run("bump lib").ok().says("up to date");
    project
        .run("bump lib --to 1.0.0.07")
        .ok()
        .says("up to date");

    project.append(LIBRARY, "cuda: {jetson: true}\n");
    project
        .run("generate")
        .exits(2)
        .says("no Jetson archive is locked");
    project
        .run("bump lib")
        .ok()
        .says("the platform jetson is new");
}

#[test]
fn an_archive_that_names_no_cuda_major_is_refused_until_the_spec_does() {
    let project = library();
    redistrib(
        &project.server,
        "lib",
        "1.0.0",
        &["liblib 1.0.0.0 linux-x86_64"],
    );
    project
        .run("bump lib")
        .exits(2)
        .says("does not say which CUDA major versions");
    assert!(!project.path("specs/dev-libs/lib/lock.json").exists());
    project.append(LIBRARY, "cuda: {majors: [11, 12]}\n");
    project.run("bump lib").ok();
}

#[test]
fn a_toolkit_follows_each_series_and_reports_what_comes_and_goes() {
    let project = Project::frozen();
    project.bash("rm specs/dev-util/cuda/lock.json").ok();
    let (cudart, driver) = (
        "cuda_cudart 12.9.1 linux-x86_64",
        "nvidia_driver 590.48.01 linux-x86_64",
    );
    let release = |label, entries: &[&str]| redistrib(&project.server, "cuda", label, entries);
    release("12.8.0", &[cudart]);
    release(
        "12.9.0",
        &[
            cudart,
            driver,
            "cuda_cccl 12.9.0 linux-x86_64",
            "cuda_nvcc 1 linux-sbsa",
        ],
    );
    project
        .run("bump nvidia-cuda-toolkit")
        .ok()
        .says("dev-util/cuda: add 12.9.0\n");

    release("12.8.1", &[cudart]);
    release(
        "12.9.1",
        &[
            cudart,
            "cccl 13.3.5.0.6 linux-x86_64",
            "cuda_novel 1 linux-x86_64",
            "cuda_compat 1 linux-x86_64 cuda13.1",
        ],
    );
    release("13.0.0", &[cudart]);
    release("13.0.1", &[cudart]);
    project
        .run("outdated cuda")
        .ok()
        .says("nothing to take")
        .says("gone: [arm64]");
    project.edit(
        "specs/dev-util/cuda/package.yaml",
        "keep: 1}",
        "keep: 1, gone: arm64}",
    );
    project
        .run("outdated cuda")
        .exits(1)
        .says("-> 13.0.1")
        .says("passed over 12.9.1: it waits for cuda_cccl, cuda_nvcc");
    project
        .run("bump cuda --to 12.9.1")
        .ok()
        .says("the component cccl is new")
        .says("the component cuda_cccl has gone")
        .says("the platform arm64 has gone")
        .says("cuda_novel")
        .never_says("cuda_compat");
    project
        .run("bump cuda")
        .ok()
        .says("add 13.0.1\n")
        .says("12.9.0 stays, because dev-libs/cudnn-")
        .says(" on arm64\n");
    project
        .bash("find specs -mindepth 2 -maxdepth 2 ! -path 'specs/files/*' ! -path 'specs/dev-util/*cuda*' -exec rm -r {} +; nvoverlay generate --force")
        .ok();
    project.run("bump cuda").ok().says("drop 12.9.0");
    // Both releases use one archive, which the Manifest must list only once.
    assert_eq!(
        project
            .read("overlay/dev-util/nvidia-cuda-toolkit/Manifest")
            .lines()
            .count(),
        2
    );
    project.run("outdated cuda").ok();
}

#[test]
fn a_hostile_feed_reaches_no_lock() {
    let project = library();
    let good = redistrib(
        &project.server,
        "lib",
        "1.0.0",
        &["liblib 1.0.0.1 linux-x86_64 cuda13"],
    );
    let archive = "/liblib/linux-x86_64/cuda13";
    for (field, value) in [
        ("/liblib/version".to_owned(), "1.0\"; touch owned; \""),
        ("/liblib/version".to_owned(), "1.0-r1"),
        (format!("{archive}/relative_path"), "../../etc/passwd"),
        (format!("{archive}/relative_path"), "/etc/passwd"),
        (
            format!("{archive}/relative_path"),
            "a/$(touch owned).tar.xz",
        ),
        (
            format!("{archive}/relative_path"),
            "a/b.tar.xz -> c\u{1b}[2J",
        ),
        (format!("{archive}/relative_path"), "a/-rf"),
        (format!("{archive}/sha256"), "abc"),
        (format!("{archive}/size"), "-1"),
    ] {
        let mut feed = good.clone();
        *feed.pointer_mut(&field).unwrap() = json!(value);
        project.server.put(FEED, feed.to_string());
        project
            .run("bump lib")
            .exits(3)
            .says("is not a usable feed")
            .never_says("\u{1b}");
    }
    for (body, refusal) in [
        ("[".repeat(100_000), "not JSON"),
        ("{\"a\":".repeat(100_000), "recursion limit"),
        (" ".repeat(17 << 20), "limit of 16 MiB"),
    ] {
        project.server.put(FEED, body);
        project.run("bump lib").exits(3).says(refusal);
    }
    assert!(!project.path("specs/dev-libs/lib/lock.json").exists());
}

#[test]
fn of_githubs_tags_a_beta_is_not_the_newest() {
    let project = Project::with_demo(SOURCE_SPEC);
    project.serve_tags(&[
        "v8.1.0-beta",
        "v1.9.0",
        "v1.0-pre-release",
        "v1.23.0",
        "v0.9",
    ]);
    run(project.command(&["bump"]).env("GITHUB_TOKEN", "secret")).ok();
    assert_eq!(project.locked("app-misc/demo"), "1.0 1.23.0");
    let with_token = project.server.take_requests("Bearer secret");
    assert!(
        with_token.len() == 1 && with_token[0].starts_with("GET /repos/"),
        "{with_token:?}"
    );

    // The newest release in the feed is now older than the locked release.
    project.serve_tags(&["v8.1.0-beta", "v1.9.0"]);
    project.run("bump").ok().says("up to date");
    project.append(
        "specs/app-misc/demo/package.yaml",
        "releases: {prereleases: true, keep: 1, pin: 1.0, within: '<8'}\n",
    );
    project.run("bump").ok().says("up to date");
    project.edit("specs/app-misc/demo/package.yaml", "<8", "<9");
    project.run("bump").ok().says("add 8.1.0_beta, drop 1.23.0");

    project.serve_tags(&[]);
    project.run("outdated").exits(3).says("lists no release");
}

#[test]
fn release_assets_take_githubs_digest() {
    let project = Project::empty();
    let upstream = "github: {repo: example/demo, assets: {amd64: 'demo-${PV}-x64.tgz', arm64: 'demo-${PV}-arm.tgz'}}";
    project.write(
        "specs/app-misc/demo/package.yaml",
        SOURCE_SPEC.replace("github: example/demo", upstream),
    );
    let asset = json!({"name": "demo-2.0-x64.tgz", "size": 5, "digest": format!("sha256:{}", sha256("bytes"))});
    let releases = json!([{"tag_name": "v4.0", "draft": true}, {"tag_name": "v3.0", "prerelease": true}, {"tag_name": "v2.0", "assets": [asset]}]);
    project.server.put_releases("example/demo", &releases);
    project.server.put(
        "/example/demo/releases/download/v2.0/demo-2.0-x64.tgz",
        "bytes",
    );
    project
        .run("bump")
        .ok()
        .says("add 2.0")
        .never_says("downloading");
    assert!(
        project
            .read("overlay/app-misc/demo/demo-2.0.ebuild")
            .contains("KEYWORDS=\"~amd64\"")
    );
}

#[test]
fn the_shipped_page_patterns_find_archives_among_other_links() {
    let project = Project::frozen();
    let base = "/downloads/compute/machine-learning/tensorrt/11.6.0";
    let names = [
        "Linux-x86_64-cuda-13.5-Release-external.tar.zst",
        "Linux-aarch64-cuda-13.5-Release-external.tar.zst",
        "Windows-amd64-cuda-13.5.zip",
    ];
    let paths = names.map(|name| format!("{base}/tars/TensorRT-Enterprise-11.6.0.9-{name}"));
    paths
        .iter()
        .for_each(|path| drop(project.server.put_archive(path, path)));
    project
        .server
        .put("/tensorrt/download/10x", "<html></html>");
    project.server.put(
        "/tensorrt/download/11x",
        paths
            .map(|path| format!("<a href=\"https://developer.nvidia.com{path}\">TAR</a>"))
            .concat(),
    );
    project
        .run("bump tensorrt")
        .ok()
        .says("add 11.6.0.9, drop 11.5.0.63")
        .says("CUDA 12 has gone");
    assert_eq!(
        project
            .read("specs/sci-ml/tensorrt/lock.json")
            .matches("\"from\":\"download\"")
            .count(),
        2
    );
}

#[test]
fn git_tags_lock_their_commit_and_a_moved_tag_is_a_finding() {
    let project = Project::empty();
    project.write(
        "specs/app-misc/demo/package.yaml",
        SOURCE_SPEC.replace(
            "github: example/demo",
            "git: https://github.com/example/demo.git",
        ),
    );
    let tag = |script: &str| {
        let setup = "mkdir -p ../upstream; cd ../upstream; git init -q; git config user.name T; git config user.email t@example.org";
        let commit = project
            .bash(&format!(
                "{setup}; git commit -q --allow-empty -m x; {script} >&2; git rev-parse HEAD"
            ))
            .ok()
            .stdout;
        project.server.put(
            "/example/demo.git/info/refs",
            project
                .bash("git upload-pack --advertise-refs ../upstream")
                .stdout,
        );
        commit.trim().to_owned()
    };
    let first = tag("git tag v1.9; git tag -am annotated v1.10");
    project.run("bump").ok();
    assert!(
        project
            .read("overlay/app-misc/demo/demo-1.10.ebuild")
            .contains(&format!("EGIT_COMMIT=\"{first}\""))
    );

    let second = tag("git tag -f v1.10");
    project.run("bump").exits(1).says(&first).says(&second);
    project.run("bump --accept v1.10").ok();
}
