//! Tests on hosts where the user is not root.

use std::process::Command;

use crate::support::{Demo, Lab, Ran, repository, run};

const NEEDS_BASE: &str =
    "depend: app-misc/base\ntest: {commands: {finds: test -e /usr/include/base.h}}";

const UNPACK: &str = "mkdir ../root; tar -xpf $NVOVERLAY_RIG/root.tar -C ../root --exclude=./dev/*";
/// A script that imports the image.
/// The user's first podman leaves a process that keeps its namespace open, and the trap ends that process.
const IMPORT: &str =
    "trap 'podman system migrate' EXIT; podman import -q $NVOVERLAY_RIG/root.tar localhost/own";

/// Runs bash as an ordinary user.
/// The user gets copies of the program and the test doubles, because the originals may be unreadable for that user.
fn as_user(lab: &Lab, script: &str) -> Ran {
    let doubles = repository().join("tests/doubles");
    let program = env!("CARGO_BIN_EXE_nvoverlay");
    lab.bash(&format!(
        "cp -r '{}' ../bin && cp '{program}' ../bin",
        doubles.display()
    ))
    .ok();
    let mut command = Command::new(repository().join("tests/rig/as-user.sh"));
    lab.isolate(&mut command);
    let script = format!("PATH=$HOME/bin:/usr/bin:/usr/sbin; test $UID -ne 0; {script}");
    run(command.arg(lab.outside("")).args(["bash", "-ec", &script]))
}

/// Runs `test` twice, and then checks that the user can remove all remaining files.
fn works_for_an_ordinary_user(engine: &str, prepare: &str, image: &str) {
    let lab = Lab::new("");
    lab.add("base", "");
    lab.add("lab", NEEDS_BASE);
    let mut setup = Demo::setup(engine);
    setup.retain(|option| !option.starts_with("--image"));
    let test = format!("nvoverlay test lab {} --image={image}", setup.join(" "));
    as_user(
        &lab,
        &format!(
            "{prepare}; {test} --keep-work; {test} --cache-size=0; rm -r results $XDG_CACHE_HOME"
        ),
    )
    .ok()
    .says("cached app-misc/lab-1.0");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_rootless_bubblewrap_works() {
    works_for_an_ordinary_user("bubblewrap", UNPACK, "../root");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_rootless_podman_works() {
    works_for_an_ordinary_user("podman", IMPORT, "localhost/own");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn docker_leaves_an_ordinary_user_none_of_roots_files() {
    works_for_an_ordinary_user("docker", "true", "localhost/nvoverlay-rig");
}

/// Checks a DISTDIR that belongs to another user and the group portage, as on Gentoo. One distfile is already there.
fn works_with_a_groups_distdir(engine: &str, prepare: &str, image: &str) {
    let lab = Lab::new("");
    lab.add("base", "");
    lab.add("lab", NEEDS_BASE);
    lab.write("../distfiles/base-1.0.tar.gz", Lab::archive());
    lab.write("../closed/other", "");
    lab.server.take_requests("");
    lab.bash("chown -R 1:250 ../distfiles ../closed; chmod 2775 ../distfiles")
        .ok();
    let mut setup = Demo::setup(engine);
    setup.retain(|option| !option.starts_with("--image"));
    let setup = format!("{} --image={image}", setup.join(" "));
    as_user(
        &lab,
        &format!(
            "{prepare}; nvoverlay doctor {setup}; nvoverlay test lab {setup}
            nvoverlay doctor {setup} --distdir ../closed || echo doctor $?
            nvoverlay test lab {setup} --distdir ../closed --clean || echo test $?"
        ),
    )
    .ok()
    .says("1 passed")
    .says("cannot write to the folder of distfiles")
    .says("doctor 3")
    .says("test 3");
    assert_eq!(lab.server.take_requests(Lab::ARCHIVE).len(), 1);
    lab.bash("cd ../distfiles; stat -c '%n %a %g' . lab-1.0.tar.gz")
        .says(". 2775 250")
        .says("lab-1.0.tar.gz 664 250");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn rootless_bubblewrap_fetches_into_a_groups_distdir() {
    works_with_a_groups_distdir("bubblewrap", UNPACK, "../root");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_rootless_podman_fetches_into_a_groups_distdir() {
    works_with_a_groups_distdir("podman", IMPORT, "localhost/own");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_rootless_podman_unpacks_a_tree_that_the_build_user_can_read() {
    let lab = Lab::new("");
    let import = "tar -C $NVOVERLAY_RIG -c --transform='s,^,var/db/repos/,S' gentoo |
        podman import -q --change VOLUME=/var/db/repos/gentoo - localhost/tree";
    let test = "nvoverlay test --build-only --image localhost/own --tree-image localhost/tree";
    let script = format!("{IMPORT}; {import}; {test}; rm -r $XDG_CACHE_HOME");
    as_user(&lab, &script).ok().says("unpacking ::gentoo");
}
