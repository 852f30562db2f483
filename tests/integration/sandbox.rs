//! A build sees no GPU, and its tests must still get the sandbox rules that a plain emerge would give them.

use std::process::Command;

use crate::support::{Lab, run};

/// The lines that begin with "may" give each rule that names a node. The rig has no sandbox to enforce them.
const SPEC: &str = r#"inherit: cuda
use: {open: Open every node}
phases:
  src_configure:
    before: |
      if use open; then
        cuda_add_sandbox -w
      else
        cuda_add_sandbox
        for node in /dev/nvidia[0-9]* /dev/nvidia-absent*; do adddeny "${node}"; done
      fi
test:
  commands:
    rules: |
      for access in WRITE PREDICT DENY; do
        printenv SANDBOX_${access} | tr : '\n' | sed -n "s,^/dev/\(nvidia[a-z0-9-]*\)$,may ${access} \1,p" || true
      done
"#;

/// Bubblewrap gives a cell the host's nodes, so the program runs with a /dev of its own.
const WITH_NODES: &str = r#"mount --mkdir -t tmpfs tmpfs "$0"
    cp -a /dev/{null,zero,full,random,urandom,tty,fd,stdin,stdout,stderr} "$0"
    for node in nvidia0 nvidiactl nvidia-uvm; do cp -a /dev/null "$0/$node"; done
    mount --bind "$0" /dev
    exec "$@""#;

#[test]
#[ignore = "needs the rig: use tests/run"]
fn the_tests_may_open_the_nodes_that_an_earlier_phase_opened_and_no_others() {
    let lab = Lab::new(SPEC);
    let test = lab.test_command(&["--use", "open", "--use", "default"]);
    let mut command = Command::new("unshare");
    lab.isolate(&mut command);
    command.args(["--mount", "bash", "-ec", WITH_NODES]);
    command.arg(lab.outside("dev"));
    run(command.arg(test.get_program()).args(test.get_args())).ok();

    let list = "for log in results/cells/*/test.log; do grep '^may ' $log | LC_ALL=C sort | xargs; done | sort";
    assert_eq!(
        Vec::from_iter(lab.bash(list).stdout.replace("may ", "").lines()),
        [
            "DENY nvidia0 PREDICT nvidia-uvm PREDICT nvidia0 PREDICT nvidiactl",
            "WRITE nvidia-uvm WRITE nvidia0 WRITE nvidiactl",
        ]
    );
}
