//! Tests of what `doctor --slurm` finds on a node.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use super::cluster::{Cluster, SlowDisk, lab_with};
use crate::support::{finish, repository, run, start};

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn doctor_checks_a_node_of_each_kind() {
    let lab = lab_with(&[]);
    let home = SlowDisk::mount(&lab, "home", 0);
    let own_disk = "mkdir own; mount -t tmpfs tmpfs own";
    let cluster = Cluster::start(&lab, "", own_disk);
    let doctor = |arguments: &str| run(&mut cluster.command("doctor", arguments));
    let files = || cluster.bash("ls -A . $DISTDIR");
    let before = files();

    doctor("--slurm=big=90,580.95.05 --slurm=small=86")
        .ok()
        .says("ok   build node: container: the container can run")
        .says("ok   big node: container on GPU 0: cuInit works")
        .says("ok   small node: container on GPU 1: cuInit works");
    assert_eq!(files(), before);

    let cache = home.view.display();
    doctor(&format!(
        "--slurm=big=90,570.1 --slurm=small=90 --distdir=../own --cache={cache}"
    ))
    .exits(3)
    .says("FAIL big node: GPU: the node has driver 580.95.05, not 570.1")
    .says("FAIL small node: GPU: Slurm gave the job an sm_86, not an sm_90")
    .says("own is not shared with the login node")
    .says("and not on the node's own disk")
    .says("ok   build node: project");

    doctor("--results=../own/results")
        .exits(3)
        .says("FAIL build node: job")
        .says("Each node must have the results folder");
}

/// The user's script. The user's home is on a shared disk at first, and then the user follows the advice of `doctor`.
const USER: &str = r#"
    echo ready; read -r
    export PATH=$HOME/bin:/usr/bin:/usr/sbin SLURM_CONF=$HOME/slurm/slurm.conf
    export XDG_RUNTIME_DIR=$HOME/session/run
    mkdir -p $XDG_RUNTIME_DIR
    options=(--slurm=big=90 --engine=podman --image=localhost/own --tree=$NVOVERLAY_RIG/gentoo)
    podman() { srun env XDG_RUNTIME_DIR=/tmp/podman-run-$UID podman "$@"; }
    trap 'podman system migrate; rm -rf /tmp/podman-run-$UID' EXIT

    if nvoverlay doctor "${options[@]}"; then exit 1; fi
    export XDG_DATA_HOME=$HOME/store
    find /tmp/podman-run-$UID -name overlay-false -delete
    podman import -q $NVOVERLAY_RIG/root.tar localhost/own
    nvoverlay doctor "${options[@]}"
    nvoverlay test "${options[@]}"
"#;

#[test]
#[ignore = "long: use tests/run --long"]
fn long_podman_works_on_a_node_with_no_login_session_and_doctor_refuses_a_store_on_a_shared_home() {
    let lab = lab_with(&[]);
    let doubles = repository().join("tests/doubles");
    let (doubles, program) = (doubles.display(), env!("CARGO_BIN_EXE_nvoverlay"));
    lab.bash(&format!(
        "cp -r '{doubles}' ../bin; cp '{program}' ../bin; mkdir ../session"
    ))
    .ok();
    lab.write("../disk/share/.keep", "");
    let mut command = Command::new(repository().join("tests/rig/as-user.sh"));
    lab.isolate(&mut command);
    command.arg(lab.outside("")).args(["bash", "-ec", USER]);
    command.stdin(Stdio::piped());
    let _home = SlowDisk::mount(&lab, ".local", 0);
    let mut user = start(command);
    let mut stdout = BufReader::new(user.stdout.as_mut().unwrap());
    stdout.read_line(&mut String::new()).unwrap();

    let no_session = "mount -t tmpfs -o mode=755 tmpfs session";
    let _cluster = Cluster::start_beside(user.id(), &lab, "", no_session);
    user.stdin.take().unwrap().write_all(b"\n").unwrap();
    finish(user)
        .ok()
        .says("must keep its images on this machine's own disk")
        .says("ok   big node: container on GPU 0")
        .says("1 passed");
}
