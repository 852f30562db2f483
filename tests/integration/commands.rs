//! Tests of test commands that compile their programs during the build, and run them on the machine with the GPU.

use crate::support::{Lab, Project};

const COMPILED: &str = r#"
use: {extra: More}
phases:
  src_compile: {after: 'echo 42 > "${S}"/answer || die'}
test:
  commands:
    a/b "c":
      compile: |
        test "$(ls -A)" = "" && test "${EBUILD_PHASE}" = compile && test "${CUDAARCHS}" = 90
        echo "int main() { return $(<"${S}"/answer) != 42; }" | gcc -x c - -o program
      run: ./program
    starts afresh:
      compile: "make -f - <<'EOF'\nall:\n\ttouch made\nEOF"
      run: test "$(ls -A)" = made; rm made; echo "left its folder $((6 * 7))"; false
    has no compile: test "$(ls -A)" = ""
    needs a flag: {use: extra, compile: 'false', run: 'false'}
    too new: {compile: 'false', run: 'false', skip: {version: '<2', reason: not yet}}"#;

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn each_attempt_of_a_command_starts_with_what_the_build_compiled() {
    let lab = Lab::new(COMPILED);
    lab.test(&[]).exits(1);
    let outcomes = lab.outcomes();
    assert_eq!(
        Vec::from_iter(outcomes.iter().map(|(name, it)| format!("{name}: {it}"))),
        [
            r#"a/b "c": passed"#,
            "has no compile: passed",
            "starts afresh: failed",
            "too new: skipped-by-rule"
        ]
    );
    for attempt in 0..2 {
        let attempt = &lab.cell()["suites"][0]["tests"][1]["attempts"][attempt];
        let message = attempt["message"].as_str().unwrap();
        assert!(message.contains("left its folder 42"), "{message}");
    }

    lab.test(&["--use=extra"])
        .exits(1)
        .says(r#"the test "needs a flag" does not compile"#);
    assert!(lab.has_logged("the script ended with status 1"));
    assert_eq!(lab.cause(), "failed package compile app-misc/lab-1.0");
}

#[test]
fn a_compile_script_has_the_tree_of_the_tests_and_asks_for_no_revision() {
    let project = Project::frozen();
    project.run("generate").ok();
    let project = project.committed();
    let spec = "specs/dev-libs/cudss/package.yaml";
    let command = "  commands:\n    solves: {compile: nvcc solve.cu, run: ./a.out}\n";
    project.write(spec, project.read(spec).replace("  commands:\n", command));
    project.run("generate").ok();

    let compile = "sed -n '/^src_compile/,/^}/p' overlay/dev-libs/cudss/*.ebuild";
    project
        .bash(compile)
        .says("\tuse test || return 0\n")
        .says("\tGPU_TEST_TREE=\"${S}/$(cuda-library_default_major)\"\n")
        .says("\tgpu-test_compile \"solves\" <<-'EOF'\n\t\tnvcc solve.cu\n\tEOF\n");
}
