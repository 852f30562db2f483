//! Tests, with real Portage, of what a failed cell is blamed on: the package, a dependency, or the environment.

use std::process::Command;

use crate::support::{Demo, Lab, Ran, Reply, run, some};

const PASSES: &str = "test: {commands: {passes: 'true'}}\n";

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn what_a_test_says_cannot_blame_the_machine() {
    let lab = Lab::new("test: {catch2: {bin/catch2: {}}}");
    lab.test_only("space mimics").exits(1).says("2 failed");
    assert_eq!(lab.cause(), "failed package test app-misc/lab-1.0");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn what_a_build_says_cannot_blame_the_machine() {
    let noise =
        "echo No space left on device; echo '>>> Emerging (1 of 1) sys-devel/gcc-14::gentoo'";
    let lab = Lab::new(&format!(
        "phases:\n  src_compile: |\n    {noise}\n    die 'a \"planted\" \\ fault'"
    ));
    lab.test(&[]).exits(1).says("a \"planted\" \\ fault");
    assert_eq!(lab.cause(), "failed package compile app-misc/lab-1.0");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_patch_that_does_not_apply_is_named_in_the_first_line() {
    let lab = Lab::new("");
    let adds = "--- /dev/null\n+++ b/note\n@@ -0,0 +1 @@\n+old\n";
    let edits = "--- a/note\n+++ b/note\n@@ -1 +1 @@\n-old\n+new\n";
    for (name, patch) in [("adds", adds), ("edits", edits), ("again", edits)] {
        lab.write(&format!("specs/app-misc/lab/files/{name}.patch"), patch);
    }
    let cases = [
        (
            "patches: [adds.patch, edits.patch, again.patch]",
            "again.patch",
            "rejects to file note.rej",
        ),
        (
            "patches: edits.patch",
            "edits.patch",
            "can't find file to patch",
        ),
        (
            "phases: {src_prepare: eapply absent.patch}",
            "absent.patch",
            "No such file",
        ),
    ];
    for (spec, patch, reason) in some(1, cases) {
        lab.add("lab", spec);
        lab.test(&[]).exits(1);
        assert_eq!(lab.cause(), "failed package prepare app-misc/lab-1.0");
        let cell = lab.cell();
        let message = cell["failure"]["message"].as_str().unwrap();
        let first = format!("the patch {patch} does not apply\n");
        assert!(
            message.starts_with(&first) && message.contains(reason),
            "{message}"
        );
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn dependencies_that_cannot_be_met_are_the_packages_fault() {
    let lab = Lab::new("");
    lab.add("helper", "depend: app-misc/lab");
    for (dependencies, text) in [
        ("depend: '!!dev-build/cmake'", "blocks B"),
        ("depend: app-misc/helper", "circular dependencies"),
        ("depend: '>=dev-cpp/catch-99'", "no ebuilds"),
    ] {
        lab.add("lab", dependencies);
        lab.test(&[]).exits(1).says(text);
        assert_eq!(lab.cause(), "failed package resolve");
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_missing_or_corrupt_distfile_is_the_packages_fault_and_a_failing_server_is_not() {
    let lab = Lab::new(PASSES);
    let manifest = lab.read("overlay/app-misc/lab/Manifest");
    let size = manifest.split(' ').nth(2).unwrap().parse().unwrap();
    lab.server.put(Lab::ARCHIVE, vec![b'x'; size]);
    lab.test(&["--reuse"]).exits(1).says("VERIFY FAILED");
    assert_eq!(lab.cause(), "failed package fetch app-misc/lab-1.0");

    lab.server.remove(Lab::ARCHIVE);
    lab.test(&["--reuse"])
        .exits(1)
        .says("the server has no http://127.0.0.1");
    assert_eq!(lab.cause(), "failed package fetch app-misc/lab-1.0");

    lab.server
        .script(Lab::ARCHIVE, &vec![Reply::Status(503, ""); 20]);
    lab.test(&["--reuse"])
        .exits(3)
        .says("cannot reach http://127.0.0.1");
    assert_eq!(
        lab.cause(),
        "environment environment fetch app-misc/lab-1.0"
    );
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_dependency_of_the_overlay_that_fails_is_named() {
    let lab = Lab::new("");
    lab.add("helper", "phases: {src_prepare: die planted}");
    lab.add("lab", "depend: app-misc/helper");
    lab.test(&[])
        .exits(1)
        .says("prepare phase of the dependency app-misc/helper-1.0: planted");
    assert_eq!(lab.cause(), "failed dependency prepare app-misc/helper-1.0");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_package_of_gentoo_that_fails_or_conflicts_with_the_image_is_the_environments_fault() {
    let lab = Lab::new("depend: app-misc/theirs");
    lab.add_to_gentoo("theirs", "src_compile() { die planted; }");
    lab.test(&[]).exits(3).says("planted");
    assert_eq!(
        lab.cause(),
        "environment environment compile app-misc/theirs-1"
    );

    lab.add_to_gentoo("theirs", "RDEPEND='!!dev-build/cmake'");
    lab.test(&[])
        .exits(3)
        .says("cannot install app-misc/theirs from ::gentoo");
    assert_eq!(
        lab.cause(),
        "environment environment resolve app-misc/theirs"
    );
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_conflict_among_gentoos_packages_is_the_environments_fault() {
    let lab = Lab::new("rdepend: app-misc/one app-misc/other");
    lab.add_to_gentoo("one", "");
    lab.add_to_gentoo("other", "RDEPEND='!!app-misc/one'");
    lab.test(&[]).exits(3).says("in conflict with each other");
    assert_eq!(lab.cause(), "environment environment resolve");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_flag_that_a_dependency_needs_is_set() {
    let lab = Lab::new("");
    lab.add(
        "helper",
        "use: {extra: More}\nphases: {src_compile: use extra || die}",
    );
    lab.add_to_gentoo("theirs", "IUSE=extra\nsrc_compile() { use extra || die; }");
    lab.add(
        "lab",
        &format!("rdepend: app-misc/helper[extra] app-misc/theirs[extra]\n{PASSES}"),
    );
    lab.test(&[]).ok();
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_cell_cannot_pass_for_a_flag_that_is_masked() {
    let lab = Lab::new("");
    lab.write(
        "specs/files/profiles/package.use.mask",
        "app-misc/lab extra\n",
    );
    lab.add("lab", &format!("use: {{extra: More}}\n{PASSES}"));
    lab.test(&["--use", "default", "--use", "extra"])
        .exits(3)
        .says("a profile masks extra for app-misc/lab")
        .says("passed app-misc/lab-1.0 sm_90");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_dependency_behind_a_choice_is_built_again_after_an_edit() {
    let lab = Lab::new("");
    lab.add("lib", "");
    lab.add(
        "lab",
        &format!("rdepend: '|| ( app-misc/lib app-misc/alt )'\n{PASSES}"),
    );
    lab.test(&["--reuse"]).ok().says("emerge app-misc/lib-1.0");
    lab.add("lib", "phases: {src_compile: die planted}");
    lab.test(&["--reuse"]).exits(1);
    assert_eq!(lab.cause(), "failed dependency compile app-misc/lib-1.0");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_too_little_disk_space_is_the_environments_fault() {
    let lab = Lab::new("inherit: check-reqs\npreamble: CHECKREQS_DISK_BUILD=999999999M");
    lab.test(&[]).exits(3);
    assert_eq!(
        lab.cause(),
        "environment environment pretend app-misc/lab-1.0"
    );

    lab.add(
        "lab",
        "phases: {src_compile: head -c 200M /dev/zero > big || die}",
    );
    test_with_a_small_cache(&lab).exits(3).says("is full");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_compiler_that_fills_the_disk_and_removes_its_object_is_the_environments_fault() {
    let source = "echo 'char big[400 << 20] = {1};' > big.c";
    let lab = Lab::new(&format!(
        "phases:\n  src_compile: |\n    {source}\n    gcc -c big.c || die"
    ));
    test_with_a_small_cache(&lab).exits(3).says("was full");
    assert_eq!(
        lab.cause(),
        "environment environment compile app-misc/lab-1.0"
    );
}

fn test_with_a_small_cache(lab: &Lab) -> Ran {
    let mut command = Command::new("unshare");
    lab.isolate(&mut command);
    let small_cache =
        "mount --mkdir -t tmpfs -o size=150m tmpfs \"$XDG_CACHE_HOME\" && exec \"$@\"";
    command.args([
        "--mount",
        "sh",
        "-c",
        small_cache,
        "sh",
        env!("CARGO_BIN_EXE_nvoverlay"),
        "test",
    ]);
    run(command.args(Demo::setup("bubblewrap")))
}
