//! Tests that a package's tests get the same sandbox rules as in a plain emerge, although the build sees no GPU.

use std::process::Command;

use crate::support::{Lab, run};

/// A spec that prints each sandbox rule for a device node, on a line that begins with "may".
/// The test environment has no sandbox to enforce the rules.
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

/// A script that gives the program its own /dev, because bubblewrap passes the host's device nodes to a cell.
const WITH_NODES: &str = r#"mount --mkdir -t tmpfs tmpfs "$0"
    cp -a /dev/{null,zero,full,random,urandom,tty,fd,stdin,stdout,stderr} "$0"
    for node in nvidia0 nvidiactl nvidia-uvm; do cp -a /dev/null "$0/$node"; done
    mount --bind "$0" /dev
    exec "$@""#;

#[test]
#[ignore = "needs the test environment: use tests/run"]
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
