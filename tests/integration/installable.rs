//! Tests that `bump`, `drop` and `check` know the dependencies of every ebuild in the overlay.

use crate::support::{Project, SOURCE_SPEC};

const DEMO: &str = "app-misc/demo";
const BY_HAND: &str = "overlay/app-misc/mine/mine-1.0.ebuild";

fn keeping_one() -> Project {
    let project = Project::with_demo(&format!("{SOURCE_SPEC}releases: {{keep: 1}}\n"));
    project.serve_tags(&["v1.0", "v2.0"]);
    project
}

fn by_hand(project: &Project, lines: &str) {
    project.write(
        BY_HAND,
        format!("EAPI=8\nSLOT=0\nKEYWORDS=\"~amd64\"\n{lines}\n"),
    );
}

#[test]
fn a_version_stays_while_a_hand_written_ebuild_may_need_it() {
    for (lines, locked) in [
        ("RDEPEND=\"~app-misc/demo-1.0\"", "1.0 2.0"),
        (
            "IUSE=old\nDEPEND=\"old? ( ~app-misc/demo-${PV} )\"",
            "1.0 2.0",
        ),
        (
            "if true; then\n\tRDEPEND=\"<app-misc/demo-2\"\nfi",
            "1.0 2.0",
        ),
        (
            "RDEPEND=\"$(python_gen_cond_dep '<app-misc/demo-2')\"",
            "1.0 2.0",
        ),
        ("RDEPEND=\"=app-misc/demo-${PV%.*}*\"", "1.0 2.0"),
        ("RDEPEND=\"app-misc/demo !>=app-misc/demo-2\"", "1.0 2.0"),
        (
            "RDEPEND=\"|| ( <app-misc/demo-2 app-misc/elsewhere )\"",
            "2.0",
        ),
        ("RDEPEND=\"~${CATEGORY}/${PN/mine/demo}-${PV}\"", "1.0 2.0"),
        (
            "for n in demo; do RDEPEND+=\" ~app-misc/${n}-1.0\"; done",
            "1.0 2.0",
        ),
        ("RDEPEND=\">=app-misc/demo-1\"\n# ~app-misc/demo-1.0", "2.0"),
    ] {
        let project = keeping_one();
        by_hand(&project, lines);
        project.run("bump").ok();
        assert_eq!(project.locked(DEMO), locked, "{lines}");
    }
}

#[test]
fn drop_refuses_a_version_that_a_consumer_needs_and_check_finds_one_that_is_gone() {
    let project = keeping_one();
    let user = "description: Needs it\nhomepage: https://example.org\nlicense: MIT\nrdepend: <app-misc/demo-2\n";
    project.write("specs/app-misc/user/package.yaml", user);
    project
        .bash("nvoverlay bump user --to 1.0; nvoverlay bump; nvoverlay check")
        .ok();
    let why = "app-misc/user-1.0 needs <app-misc/demo-2";
    project.run("drop demo-1.0").exits(1).says(why);
    assert_eq!(project.locked(DEMO), "1.0 2.0");

    project.run("drop demo-1.0 user-1.0").ok();
    project.run("bump user --to 1.0").ok();
    project.run("check").exits(1).says(why);
}

#[test]
fn drop_all_refuses_a_package_that_a_hand_written_ebuild_needs() {
    let project = keeping_one();
    by_hand(&project, "RDEPEND=app-misc/demo");
    project
        .run("drop --all demo")
        .exits(1)
        .says("app-misc/mine-1.0 needs app-misc/demo");
    assert_eq!(project.locked(DEMO), "1.0");
}

#[test]
fn drop_all_loses_no_uncommitted_file() {
    let project = keeping_one().committed();
    let patch = "specs/app-misc/demo/files/fix.patch";
    project.write(patch, "Hours of work\n");
    project.run("drop --all demo").exits(1).says(patch);
    assert_eq!(project.read(patch), "Hours of work\n");
    project
        .bash("git add -A; git commit -qm Patch; nvoverlay drop --all demo")
        .ok();
}

#[test]
fn the_newest_release_stays_out_once_it_is_dropped() {
    let project = keeping_one();
    project
        .bash("nvoverlay bump demo --to 2.0; nvoverlay drop demo-2.0")
        .ok();
    project
        .run("bump")
        .ok()
        .says("passed over v2.0: it was dropped");
    project.run("outdated").ok();
    assert_eq!(project.locked(DEMO), "1.0");

    project.run("bump demo --to 2.0").ok();
    assert_eq!(project.locked(DEMO), "1.0 2.0");
    project.bash("nvoverlay drop demo-2.0").ok();
    project.serve_tags(&["v1.0", "v2.0", "v3.0"]);
    project.run("bump").ok().says("add 3.0");
}

#[test]
fn an_older_release_stays_out_when_the_newer_ones_are_dropped_after_it() {
    let project = Project::with_demo(SOURCE_SPEC);
    project.serve_tags(&["v1.0", "v2.0", "v3.0"]);
    for version in ["1.0", "2.0", "3.0"] {
        project.run(&format!("bump demo --to {version}")).ok();
    }
    project.run("drop demo-2.0").ok();
    project.run("drop demo-3.0").ok();
    project
        .run("bump")
        .ok()
        .says("passed over v3.0, v2.0: it was dropped");
    assert_eq!(project.locked(DEMO), "1.0");
}

#[test]
fn a_version_stays_while_it_alone_has_the_subslot_or_the_flag_that_is_needed() {
    for (atom, locked) in [
        (":0/1.0", "1.0 2.0"),
        ("[old]", "1.0 2.0"),
        ("[old(+)]", "2.0"),
        (":0=", "2.0"),
    ] {
        let more =
            "releases: {keep: 1}\nslot: 0/${PV}\noverrides: {'<2': {use: {old: An old way}}}\n";
        let project = Project::with_demo(&format!("{SOURCE_SPEC}{more}"));
        project.serve_tags(&["v1.0", "v2.0"]);
        by_hand(&project, &format!("RDEPEND=\"app-misc/demo{atom}\""));
        project.run("bump").ok();
        assert_eq!(project.locked(DEMO), locked, "{atom}");
    }
}

#[test]
fn a_refusal_names_the_need_that_is_lost_and_not_one_that_an_older_version_meets() {
    let project = Project::frozen();
    project
        .run("drop cudnn-8.9.7.29 cudnn-8.9.5.30")
        .exits(1)
        .says("needs =dev-libs/cudnn-8*");
}
