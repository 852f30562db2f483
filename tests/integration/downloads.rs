//! Tests that a download is accepted only if it is complete and of the expected kind, and that a distfile is identified
//! by its URL.

use crate::support::{Project, Reply, SOURCE_SPEC, packed, redistrib_for_both, sha256};

const SPEC: &str = "specs/app-misc/demo/package.yaml";
const MANIFEST: &str = "overlay/app-misc/demo/Manifest";
const ARCHIVE: &str = "/example/demo/archive/refs/tags/v2.0.tar.gz";
const BUMP: &str = "bump demo --to 2.0 --retries 0";

fn on_a_page(files: &str) -> Project {
    let project = Project::empty();
    let page = format!(
        "page: {{url: https://github.com/page, base: https://github.com/dl, files: {{{files}}}}}"
    );
    project.write(SPEC, SOURCE_SPEC.replace("github: example/demo", &page));
    project
}

#[test]
fn what_is_no_whole_archive_is_not_locked() {
    let project = Project::with_demo(SOURCE_SPEC);
    let before = project.contents();
    let whole = packed(ARCHIVE, "demo-2.0", "x".repeat(5000));
    let mut flipped = whole.clone();
    flipped[2000] ^= 1;
    for (body, reply, cause) in [
        (Vec::new(), None, "the file is empty"),
        (
            b"\n<!DOCTYPE html><title>Oops</title>".to_vec(),
            None,
            "the file is a web page",
        ),
        (
            br#"{"error": "not found"}"#.to_vec(),
            None,
            "not the kind of file that its name says",
        ),
        (flipped, None, "checksum"),
        (
            whole.clone(),
            Some(Reply::NoLength(whole.len() - 4)),
            "is incomplete",
        ),
        (whole.clone(), Some(Reply::Part(100)), "sent 100 of"),
    ] {
        project.server.put(ARCHIVE, body);
        project.server.script(ARCHIVE, reply.as_slice());
        project.run(BUMP).exits(3).says(cause);
        assert!(
            project.contents() == before && !project.outside("distfiles/demo-2.0.tar.gz").exists()
        );
    }

    project
        .server
        .script(ARCHIVE, &[Reply::Part(3000), Reply::Part(3000)]);
    project.run("bump demo --to 2.0").ok();
    assert!(project.read(MANIFEST).contains(&sha256(whole)));

    project.server.script(ARCHIVE, &[Reply::NoLength(100)]);
    project
        .run("verify --retries 0")
        .exits(3)
        .says("sent 100 of");
}

#[test]
fn each_format_is_read_as_its_own_tool_writes_it_and_refused_when_cut() {
    let project = on_a_page(r"amd64: 'demo-(?<version>\d+)\.[\w.]+'");
    let formats = [
        "tar", "tar.gz", "tgz", "tar.bz2", "tar.xz", "tar.zst", "zip",
    ];
    for (version, extension) in formats.iter().enumerate() {
        let name = format!("demo-{version}.{extension}");
        let pack = match *extension {
            "zip" => format!("git archive --prefix=Top-{version}/ -o ../{name} HEAD"),
            "tar.zst" => {
                std::fs::write(
                    project.outside(&name),
                    packed(&name, &format!("Top-{version}"), "x"),
                )
                .unwrap();
                String::new()
            }
            _ => format!("tar -caf ../{name} --transform=s/^specs/Top-{version}/ specs"),
        };
        let repository = "git init -q; git add specs; git -c user.name=T -c user.email=t@example.org commit -qm x --allow-empty";
        project.bash(&format!("{repository}; {pack}")).ok();
        let whole = std::fs::read(project.outside(&name)).unwrap();
        project.server.put("/page", name.clone());

        project
            .server
            .put(&format!("/dl/{name}"), &whole[..(whole.len() / 2).min(512)]);
        project.run("bump").exits(3).says("is incomplete");
        project.server.put(&format!("/dl/{name}"), whole);
        project.run("bump").ok();
        let ebuild = project.read(&format!("overlay/app-misc/demo/demo-{version}.ebuild"));
        assert!(ebuild.contains("S=\"${WORKDIR}/Top-${PV}\""), "{ebuild}");
    }
}

#[test]
fn an_archive_beyond_the_limits_is_refused_unread() {
    let project = on_a_page(r"amd64: 'demo-(?<version>\d+)\.tar'");
    project.server.put("/page", "demo-1.tar");
    for (kind, size, cause) in [
        (tar::EntryType::Regular, 65 << 30, "limit of 64 GiB"),
        (tar::EntryType::GNULongName, 8 << 30, "headers are too long"),
    ] {
        let mut header = tar::Header::new_gnu();
        header.set_path("name").unwrap();
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        project.server.put(
            "/dl/demo-1.tar",
            [header.as_bytes(), &vec![b'x'; 2 << 20][..]].concat(),
        );
        project.run("bump").exits(3).says(cause);
    }
}

#[test]
fn a_file_with_no_format_needs_a_length() {
    let project = on_a_page(r"amd64: 'demo-(?<version>\d+)\.run'");
    project.server.put("/page", "demo-1.run");
    project.server.put("/dl/demo-1.run", "#!/bin/sh");
    project
        .server
        .script("/dl/demo-1.run", &[Reply::NoLength(4)]);
    project.run("bump").exits(3).says("gives no length");
    project.run("bump").ok();
}

#[test]
fn an_error_page_in_distdir_is_not_reused() {
    let project = Project::with_demo(SOURCE_SPEC);
    let whole = project.server.put_archive(ARCHIVE, "two");
    std::fs::write(
        project.outside("distfiles/demo-2.0.tar.gz"),
        vec![b'x'; whole.len()],
    )
    .unwrap();
    project.run(BUMP).ok();
    assert!(project.read(MANIFEST).contains(&sha256(whole)));
}

#[test]
fn the_source_folder_of_a_renamed_repository_comes_from_its_archive() {
    let project = Project::with_demo(SOURCE_SPEC);
    // Like GitHub, `git archive` puts a header with the commit's id before the folder.
    let pack = "git init -q; git add specs; git -c user.name=T -c user.email=t@example.org commit -qm x
        git archive --prefix=NewName-2.0/ -o ../new.tar.gz HEAD; git archive -o ../loose.tar.gz HEAD:specs";
    project.bash(pack).ok();
    project.server.put(
        ARCHIVE,
        std::fs::read(project.outside("new.tar.gz")).unwrap(),
    );
    project.server.put(
        &ARCHIVE.replace("2.0", "3.0"),
        std::fs::read(project.outside("loose.tar.gz")).unwrap(),
    );
    project
        .bash("rm -rf .git; nvoverlay bump demo --to 2.0; nvoverlay bump demo --to 3.0")
        .ok();
    let folders = project
        .bash("cd overlay/app-misc/demo; grep ^S= *.ebuild")
        .stdout;
    assert_eq!(
        folders,
        "demo-2.0.ebuild:S=\"${WORKDIR}/NewName-${PV}\"\ndemo-3.0.ebuild:S=\"${WORKDIR}\"\n"
    );
}

#[test]
fn one_name_at_several_urls_is_several_distfiles() {
    let project = on_a_page(
        r"amd64: '(?<version>[\d.]+)/x64/demo\.tar\.gz', arm64: '(?<version>[\d.]+)/arm/demo\.tar\.gz'",
    );
    let mut page = String::new();
    let mut expected = Vec::new();
    for version in ["1.0", "1.1"] {
        for (platform, infix) in [("x64", ""), ("arm", "-arm64")] {
            let path = format!("/dl/{version}/{platform}/demo.tar.gz");
            let bytes = project.server.put_archive(&path, &path);
            expected.push(format!(
                "DIST demo-{version}{infix}-demo.tar.gz {} SHA256 {}\n",
                bytes.len(),
                sha256(bytes)
            ));
            page += &path;
        }
        project.server.put("/page", page.clone());
        project.run("bump").ok();
    }
    expected.sort();
    assert_eq!(project.read(MANIFEST), expected.concat());
    project.run("bump").ok().says("up to date");
}

#[test]
fn a_renamed_package_notices_other_bytes_at_its_url() {
    let project = Project::with_demo(SOURCE_SPEC);
    project.serve_tags(&["v1.0"]);
    project
        .bash("mv specs/app-misc/{demo,renamed}; nvoverlay bump; mv specs/app-misc/{renamed,again}")
        .ok();
    assert!(
        project
            .path("overlay/app-misc/renamed/renamed-1.0.ebuild")
            .exists()
    );

    project
        .server
        .put_archive(&ARCHIVE.replace("2.0", "1.0"), "other");
    project
        .run("bump")
        .exits(1)
        .says("--accept renamed-1.0.tar.gz");
    project.run("bump --accept renamed-1.0.tar.gz").ok();
    assert!(
        project
            .read("overlay/app-misc/again/Manifest")
            .starts_with("DIST again-1.0.tar.gz")
    );
}

#[test]
fn a_server_that_refuses_head_is_asked_for_one_byte() {
    for status in [403, 405, 501] {
        let project = Project::frozen();
        redistrib_for_both(
            &project.server,
            "cudss",
            "2.0.0",
            &["libcudss 2.0.0.1 cuda13"],
        );
        project.server.refuse_head(status);
        let path = "/compute/cudss/redist/libcudss/linux-sbsa/libcudss-linux-sbsa-2.0.0.1_cuda13-archive.tar.xz";
        project.server.put(path, "short");
        project.run("bump cudss").exits(1).says("and 5 were found");
        project.server.put(path, &path[22..]);
        project
            .run("bump cudss")
            .ok()
            .says("add 2.0.0.1")
            .never_says("downloading");
    }
}
