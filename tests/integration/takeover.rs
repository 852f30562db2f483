//! Tests of giving a spec to a package that has hand-written ebuilds, in an adopted overlay.

use crate::support::{Demo, Project, SOURCE_SPEC, System, repository};

const SPEC: &str = "specs/app-misc/demo/package.yaml";
const MANIFEST: &str = "app-misc/demo/Manifest";
const METADATA: &str = "app-misc/demo/metadata.xml";

const EBUILD: &str = r#"EAPI=8

DESCRIPTION="A demonstration"
HOMEPAGE="https://example.org/demo"
SRC_URI="https://github.com/example/demo/archive/refs/tags/v${PV}.tar.gz -> ${P}.tar.gz"

LICENSE="MIT"
SLOT="0"
KEYWORDS="~amd64"
IUSE="loud old"

src_install() {
	dodoc content "${FILESDIR}"/${PN}-notes.txt
}
"#;

const AUTHORS_METADATA: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE pkgmetadata SYSTEM "https://www.gentoo.org/dtd/metadata.dtd">
<pkgmetadata>
  <!-- Ask before you touch it. -->
  <maintainer type="person">
    <email>author@example.org</email>
  </maintainer>
  <longdescription>It demonstrates, at some length &amp; with <pkg>app-misc/greeter</pkg>.</longdescription>
  <use>
    <flag name="loud">Shout, in the author's words</flag>
    <flag name="old">Only the hand-written versions have it</flag>
  </use>
  <upstream><remote-id type="gitlab">a/demo</remote-id></upstream>
</pkgmetadata>
"#;

/// Writes the Manifest with coreutils, so that it does not depend on nvoverlay.
fn write_manifest(project: &Project, versions: &str) {
    let script = format!(
        "for v in {versions}; do f=$DISTDIR/demo-$v.tar.gz
            echo DIST ${{f##*/}} $(stat -c%s $f) BLAKE2B $(b2sum <$f | cut -c-128) SHA512 $(sha512sum <$f | cut -c-128)
        done > {MANIFEST}"
    );
    project.bash(&script).ok();
}

fn release(project: &Project, versions: &[&str]) {
    let tags = Vec::from_iter(versions.iter().map(|version| format!("v{version}")));
    let tags = Vec::from_iter(tags.iter().map(String::as_str));
    project.server.put_tags("example/demo", &tags);
    for (tag, version) in tags.iter().zip(versions) {
        let path = format!("/example/demo/archive/refs/tags/{tag}.tar.gz");
        let bytes = project.server.put_archive(&path, tag);
        project.write(&format!("../distfiles/demo-{version}.tar.gz"), bytes);
    }
}

/// Makes an overlay with the versions 1.0 and 1.1, and the git tag `before`.
/// The spec is written, but no command has run after that.
fn with_a_new_spec() -> Project {
    let project = Project::copy_of(&repository().join("tests/fixtures/authors-overlay"));
    release(&project, &["1.0", "1.1"]);
    project.write("app-misc/demo/demo-1.0.ebuild", EBUILD);
    project.write("app-misc/demo/demo-1.1.ebuild", EBUILD);
    project.write("app-misc/demo/files/demo-notes.txt", "Notes\n");
    project.write(METADATA, AUTHORS_METADATA);
    write_manifest(&project, "1.0 1.1");
    project
        .bash("nvoverlay init . --adopt; nvoverlay generate; git add -A; git commit -qm Adopt; git tag before")
        .ok();
    let rest = "keywords: ~amd64\nreleases: {keep: 1}\nuse: {loud: Shout, new: Is <new>}\n\
                phases: {src_install: dodoc content}\n";
    project.write(SPEC, SOURCE_SPEC.replace("build:\n  cmake:\n", rest));
    project
}

/// Lists the package's files that have changed since the git tag `before`.
fn changed(project: &Project) -> String {
    let script = "git add -AN app-misc; git diff --no-renames --name-status before app-misc";
    let listing = project.bash(script).ok().stdout;
    listing.replace("\tapp-misc/demo/", " ").replace('\n', "; ")
}

fn distfiles(project: &Project) -> String {
    let script = format!("cut -d' ' -f2 {MANIFEST} | xargs echo -n");
    project.bash(&script).ok().stdout
}

#[track_caller]
fn commits(project: &Project, line: &str, message: &str) {
    project.run(&format!("{line} --commit")).ok();
    let said = project.bash("git log -1 --format=%B").stdout;
    assert_eq!(said.trim(), format!("app-misc/demo: {message}"));
}

#[test]
fn a_spec_takes_a_package_over_and_gives_it_back_with_nothing_lost() {
    let project = with_a_new_spec();
    project
        .bash("cp -r app-misc/demo/files specs/app-misc/demo")
        .ok();
    release(&project, &["1.0", "1.1", "1.2"]);
    commits(&project, "bump demo", "add 1.2");
    assert_eq!(project.bash("git status --short").stdout, "");
    assert_eq!(
        changed(&project),
        "M Manifest; A demo-1.2.ebuild; M metadata.xml; "
    );
    let metadata = project.read(METADATA);
    let (maintainers, _) = AUTHORS_METADATA.split_once("\n  </use>").unwrap();
    assert!(metadata.starts_with(maintainers), "{metadata}");
    for part in [
        "\n    <flag name=\"new\">Is &lt;new&gt;</flag>\n",
        "<remote-id type=\"gitlab\">a/demo</remote-id>",
        "<remote-id type=\"github\">example/demo</remote-id>",
    ] {
        assert!(metadata.contains(part), "{metadata}");
    }
    assert_eq!(metadata.matches("\"loud\"").count(), 1);
    assert_eq!(project.run("check").ok().stderr, "");

    release(&project, &["1.0", "1.1", "1.2", "1.3"]);
    commits(&project, "bump demo", "add 1.3, drop 1.2");
    let manifest = project.read(MANIFEST);
    write_manifest(&project, "1.0 1.1 1.3");
    assert_eq!(manifest, project.read(MANIFEST));

    commits(&project, "drop --all demo", "drop 1.3");
    assert_eq!(changed(&project), "");
    assert_eq!(project.bash("git status --short").stdout, "");
    project.has_only_whole_commits();
}

#[test]
fn a_release_that_is_hand_written_already_gets_the_next_revision() {
    for (hand_written, generated) in [("1.1", "1.1-r1"), ("1.1-r2", "1.1-r3")] {
        let project = with_a_new_spec();
        let rename = format!(
            "cd app-misc/demo; mv demo-1.1.ebuild x; mv x demo-{hand_written}.ebuild
            git add -A .; git commit -qm Revise --allow-empty; git tag -f before"
        );
        project.bash(&rename).ok();
        commits(&project, "bump demo", &format!("add {generated}"));
        let expected = format!("A demo-{generated}.ebuild; M metadata.xml; ");
        assert_eq!(changed(&project), expected);
        project.run("bump demo --commit").ok().says("up to date");
        project.has_only_whole_commits();

        project
            .bash("rm -r specs/app-misc; nvoverlay generate")
            .ok();
        assert_eq!(changed(&project), "");
    }
}

#[test]
fn hand_written_versions_go_one_by_one_and_the_metadata_stays() {
    let project = with_a_new_spec();
    commits(&project, "bump demo", "add 1.1-r1");
    let metadata = project.read(METADATA);

    // Neither our commit nor its message may include the author's unfinished work.
    project.bash("rm app-misc/demo/demo-1.0.ebuild").ok();
    write_manifest(&project, "1.1");
    project.run("check").ok();
    project.append("specs/overlay.yaml", "# Not ready to commit.\n");
    release(&project, &["1.0", "1.1", "1.2"]);
    commits(&project, "bump demo", "add 1.2, drop 1.1-r1");
    project
        .bash(&format!("git show HEAD:{MANIFEST}"))
        .says("demo-1.0.tar.gz");
    assert_eq!(distfiles(&project), "demo-1.1.tar.gz demo-1.2.tar.gz");
    project.has_only_whole_commits();

    project
        .bash("rm app-misc/demo/demo-1.1.ebuild; nvoverlay generate; git commit -qam Drop")
        .ok();
    assert_eq!(distfiles(&project), "demo-1.2.tar.gz");
    assert_eq!(project.read(METADATA), metadata);
    project.run("drop --all demo").exits(1).says(METADATA);
    assert_eq!(project.read(METADATA), metadata);
    project.bash(&format!("rm {METADATA}")).ok();
    commits(&project, "drop --all demo", "treeclean");
    project.has_only_whole_commits();
}

#[test]
fn check_says_where_the_spec_has_no_effect() {
    let project = with_a_new_spec();
    project.append(SPEC, "maintainers: {email: other@example.org}\n");
    project.run("bump demo --to 1.0").ok();
    project
        .run("check")
        .ok()
        .says("app-misc/demo-1.1 is written by hand, and is higher than 1.0-r1")
        .says("`maintainers` has no effect");
}

#[test]
fn what_a_hand_written_ebuild_has_begun_to_use_stays_when_the_spec_goes() {
    let project = with_a_new_spec();
    project
        .bash("mv app-misc/demo/files specs/app-misc/demo")
        .ok();
    project.write("specs/app-misc/demo/files/unused.txt", "Only the spec's\n");
    release(&project, &["1.2"]);
    project.run("bump demo").ok();
    project.write("app-misc/demo/demo-1.2-r1.ebuild", EBUILD);
    project
        .bash("rm -r specs/app-misc; nvoverlay generate")
        .ok();
    assert_eq!(changed(&project), "M Manifest; A demo-1.2-r1.ebuild; ");
    assert!(distfiles(&project).ends_with("demo-1.2.tar.gz"));
}

#[test]
fn a_spec_that_contradicts_the_authors_files_is_refused() {
    for (script, message) in [
        (
            "sed -i '2s/gz [0-9]*/gz 7/' app-misc/demo/Manifest",
            "demo-1.1.tar.gz: 7 bytes were expected",
        ),
        (
            "mkdir specs/app-misc/demo/files; echo Other > specs/app-misc/demo/files/demo-notes.txt",
            "app-misc/demo/files/demo-notes.txt: the spec has a different file with this name",
        ),
        (
            "cp app-misc/demo/demo-{1.0,9999}.ebuild; echo 'live: true' >> specs/app-misc/demo/package.yaml",
            "app-misc/demo/demo-9999.ebuild: the spec generates this version too",
        ),
        (
            "sed -i /.use.$/s/use/us/ app-misc/demo/metadata.xml; sed -i '$d' app-misc/demo/metadata.xml",
            "app-misc/demo/metadata.xml: this file cannot be read",
        ),
    ] {
        let project = with_a_new_spec();
        project.bash(script).ok();
        let before = Project::files_of(&project.path("app-misc"));
        let refused = project.run("bump demo").exits(1);
        refused.says(message).never_says("--force");
        assert_eq!(Project::files_of(&project.path("app-misc")), before);
    }

    let project = with_a_new_spec();
    project.run("bump demo").ok();
    project.edit(METADATA, "at some length", "briefly");
    project.run("check").ok();
    project.edit(METADATA, "Is &lt;new&gt;", "My words");
    project.run("generate").exits(1).says(METADATA);
    project.run("generate --force").ok();
    assert!(project.read(METADATA).contains("briefly"));
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn portage_and_pkgcheck_take_both_kinds_of_ebuild_in_one_package() {
    let project = with_a_new_spec();
    project.append(
        SPEC,
        "properties: test_network\nrestrict: test\nremote-ids: {gitlab: a/b}\n",
    );
    let system = System::new(&project);
    system
        .sh(
            "printf '[authors]\\nlocation = /project\\n' > /etc/portage/repos.conf/overlay.conf
            echo '*/*::authors' > /etc/portage/package.accept_keywords/overlay",
        )
        .ok();
    let findings = || {
        let scan = "cd /project; pkgcheck scan --cache=-git -k=-RedundantVersion -R StrReporter app-misc/demo";
        system.sh(scan).ok().stdout
    };
    let before = findings();
    let finds_nothing_new = || {
        let after = findings();
        let new = Vec::from_iter(after.lines().filter(|line| !before.contains(line)));
        assert_eq!(new, [""; 0]);
    };
    release(&project, &["1.0", "1.1", "1.2"]);
    project.run("bump demo --commit").ok();
    finds_nothing_new();
    system.emerge("=app-misc/demo-1.0");
    system.emerge("app-misc/demo");
    system
        .sh("cat /var/db/pkg/app-misc/demo-1.2/PROPERTIES")
        .says("test_network");

    system
        .sh("cd /project/app-misc/demo; rm demo-1.0.ebuild; ebuild demo-1.1.ebuild manifest")
        .ok();
    assert_eq!(distfiles(&project), "demo-1.1.tar.gz demo-1.2.tar.gz");
    project.run("check").ok();
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_night_makes_the_first_bump_after_the_spec_is_written() {
    let project = with_a_new_spec();
    project.append(SPEC, "test: {commands: {it works: 'true'}}\n");
    project
        .bash("git add -A; git commit -qm Spec; nvoverlay publish")
        .ok();
    let night = format!(
        "nightly --nights ../nights {}",
        Demo::setup("bubblewrap").join(" ")
    );
    project.run(&night).ok();
    assert_eq!(changed(&project), "A demo-1.1-r1.ebuild; M metadata.xml; ");
    project.bash("git diff --exit-code main sync").ok();
    project.has_only_whole_commits();
}
