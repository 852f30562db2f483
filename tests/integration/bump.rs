//! Tests of where `bump` gets digests, and that no digest changes silently.

use crate::support::{Project, SOURCE_SPEC, redistrib, redistrib_for_both, run, sha256};

const ARCHIVE: &str = "/example/demo/archive/refs/tags/v1.0.tar.gz";
const LOCK: &str = "specs/app-misc/demo/lock.json";

#[test]
fn new_bytes_under_a_locked_name_wait_to_be_accepted() {
    let project = Project::with_demo(SOURCE_SPEC);
    project.run("verify").ok().says("demo-1.0.tar.gz matches");
    let first = std::fs::read(project.outside("distfiles/demo-1.0.tar.gz")).unwrap();
    let other = project.server.put_archive(ARCHIVE, "the other release");
    let before = project.contents();
    for command in ["verify", "bump demo --to 1.0"] {
        project
            .run(command)
            .exits(1)
            .says(&sha256(&first))
            .says(&sha256(&other));
    }
    project
        .run("bump demo --to 1.0 --accept other.tar.gz")
        .exits(2)
        .says("--accept other.tar.gz matches no");
    assert!(project.contents() == before);
    assert_eq!(
        Vec::from_iter(Project::files_of(&project.outside("distfiles")).into_values()),
        [first]
    );

    project
        .run("bump demo --to 1.0 --accept demo-1.0.tar.gz")
        .ok();
    assert!(
        project
            .read("overlay/app-misc/demo/Manifest")
            .contains(&sha256(other))
    );
}

#[test]
fn a_missing_archive_is_named_and_does_not_stop_other_packages() {
    let project = Project::frozen().committed();
    let path =
        "/compute/cudnn/redist/cudnn/linux-sbsa/cudnn-linux-sbsa-10.0.0.1_cuda13-archive.tar.xz";
    let mut feed = redistrib(
        &project.server,
        "cudnn",
        "10.0.0",
        &[
            "cudnn 10.0.0.1 linux-x86_64 cuda13",
            "cudnn 10.0.0.1 linux-sbsa cuda13",
        ],
    );
    redistrib_for_both(
        &project.server,
        "cudss",
        "2.0.0",
        &["libcudss 2.0.0.1 cuda13"],
    );
    project.server.remove(path);
    let failed = project
        .run("bump cudnn cudss --json")
        .exits(3)
        .says(path)
        .says("404");
    assert_eq!(failed.json()["packages"][0]["added"][0], "2.0.0.1");
    assert_eq!(
        project
            .bash("git status --porcelain | grep -c cudnn || true")
            .stdout,
        "0\n"
    );
    assert!(
        project
            .server
            .take_requests(".tar.xz")
            .iter()
            .all(|request| request.starts_with("HEAD "))
    );

    project.server.put(path, "short");
    project.run("bump cudnn").exits(1).says("and 5 were found");

    // The feed now gives a different digest for a file that is already locked.
    project.server.put(path, &path[22..]);
    project.run("bump cudnn").ok();
    feed["cudnn"]["linux-sbsa"]["cuda13"]["sha256"] = sha256("other").into();
    project.server.put(
        "/compute/cudnn/redist/redistrib_10.0.0.json",
        feed.to_string(),
    );
    project
        .run("bump cudnn")
        .exits(1)
        .says(&sha256("other"))
        .says("--accept cudnn-linux-sbsa-10.0.0.1_cuda13-archive.tar.xz");
}

#[test]
fn a_third_partys_digests_save_the_download_and_are_marked() {
    let project = Project::with_demo(SOURCE_SPEC);
    project.server.take_requests("");
    project.write(
        "given",
        format!(
            "\u{feff}DIST demo-2.0.tar.gz 3 SHA256 {}\r\n",
            sha256("two")
        ),
    );
    project.run("bump demo --to 2.0 --digests given").ok();
    assert_eq!(project.server.take_requests(""), [""; 0]);
    assert!(
        project
            .read(LOCK)
            .contains(&format!("{}\",\"from\":\"third-party\"", sha256("two")))
    );

    project.write("given", "<html>");
    project
        .run("bump demo --to 2.0 --digests given")
        .exits(2)
        .says("the file has no digests");
}

#[test]
fn gentoos_hashes_are_computed_in_the_pass_that_checks_the_vendors() {
    let project = Project::frozen();
    project.bash("rm specs/*/*/lock.json; sed -i 's/^hashes: .*/hashes: [BLAKE2B, SHA512]/' specs/overlay.yaml").ok();
    redistrib(
        &project.server,
        "cudss",
        "1.0.0",
        &["libcudss 1.0.0.1 linux-x86_64 cuda13"],
    );
    let path = "libcudss/linux-x86_64/libcudss-linux-x86_64-1.0.0.1_cuda13-archive.tar.xz";
    project.server.put(
        &format!("/compute/cudss/redist/{path}"),
        path.to_uppercase(),
    );
    project
        .run("bump cudss")
        .exits(1)
        .says("is not the expected file")
        .says(&sha256(path));
    assert_eq!(project.bash("ls -A $DISTDIR").stdout, "");

    project
        .server
        .put(&format!("/compute/cudss/redist/{path}"), path);
    project.run("bump cudss").ok();
    let expected = r#"cd $DISTDIR; for f in *; do echo DIST $f $(stat -c %s $f) BLAKE2B $(b2sum < $f | cut -c-128) SHA512 $(sha512sum < $f | cut -c-128); done"#;
    assert_eq!(
        project.read("overlay/dev-libs/cudss/Manifest"),
        project.bash(expected).stdout
    );

    project.bash("rm specs/*/*/lock.json").ok();
    project.server.take_requests("");
    project.run("bump cudss").ok();
    assert_eq!(project.server.take_requests(".tar.xz"), [""; 0]);
    assert!(
        project
            .read("specs/dev-libs/cudss/lock.json")
            .contains("\"from\":\"distdir\"")
    );
}

#[test]
fn the_systems_proxy_is_used() {
    let project = Project::with_demo(SOURCE_SPEC);
    let mut verify = std::process::Command::new(env!("CARGO_BIN_EXE_nvoverlay"));
    project.isolate(&mut verify);
    verify
        .args([
            "verify",
            "--mirror",
            "https://github.com=http://127.0.0.1:1",
        ])
        .env("HTTP_PROXY", project.server.url());
    run(verify.env_remove("NO_PROXY").env_remove("no_proxy")).ok();
    assert_eq!(
        project
            .server
            .take_requests("GET http://127.0.0.1:1/")
            .len(),
        1
    );
}

#[test]
fn a_damaged_or_newer_lock_is_refused_whole() {
    let project = Project::with_demo(SOURCE_SPEC);
    let good = project.read(LOCK);
    for (from, to, refusal) in [
        ("\"format\": 1", "\"format\": 2", "upgrade nvoverlay"),
        ("\"size\":", "\"size\":-", "lock.json:5:"),
        ("https://github.com", "https://$(id)", "not a URL"),
    ] {
        project.write(LOCK, good.replace(from, to));
        project.run("bump").exits(2).says(refusal);
    }
}

#[test]
fn a_name_in_a_lock_that_selects_nothing_is_refused() {
    const TOOLKIT: &str = "specs/dev-util/cuda/lock.json";
    const CUDNN: &str = "specs/dev-libs/cudnn/lock.json";
    let project = Project::frozen();
    project.run("generate").ok();
    for (lock, from, to, cause) in [
        (
            TOOLKIT,
            r#""libcublas""#,
            r#""libcuBLAS""#,
            "is locked as libcuBLAS for",
        ),
        (
            TOOLKIT,
            r#""libcublas""#,
            r#""cublas""#,
            "the spec asks for libcublas for",
        ),
        (
            TOOLKIT,
            r#""libcublas""#,
            r#""libcufft""#,
            "are both locked as libcufft",
        ),
        (TOOLKIT, r#""amd64""#, r#""AMD64""#, "AMD64"),
        (TOOLKIT, r#""component""#, r#""Component""#, "unknown field"),
        (
            CUDNN,
            r#""cuda":13"#,
            r#""cuda":31"#,
            "and CUDA 13, so the ebuild would lose",
        ),
        (
            CUDNN,
            "dev-libs/cudnn",
            "dev-libs/cuDNN",
            "lose its revision",
        ),
    ] {
        let sound = project.read(lock);
        assert!(sound.contains(from));
        project.write(lock, sound.replacen(from, to, 1));
        let before = project.contents();
        project.run("generate").exits(2).says(lock).says(cause);
        assert!(project.contents() == before);
        project.write(lock, sound);
    }
}
