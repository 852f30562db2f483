//! Tests of the linking audit, which checks in every build which libraries the package's files need.

use crate::support::{Demo, Lab, Project, run, stack_project};

/// Phases that install programs which each need one library. The package has libown, and only a stub of libstubbed.
const LINKS: &str = r#"phases:
  src_install: |
    link() { gcc -xc - -Wl,--no-as-needed "$@" <<< 'int main(void) {}' || die; }
    for name in own stubbed; do link -shared -Wl,-soname,lib${name}.so -o lib${name}.so; done
    for library in own.so stubbed.so gmp.so.10 numa.so.1 stdc++.so.6 z.so.1; do
      link -L. -l:lib${library} -o needs-${library%%.*}
    done
    dobin needs-*
    newbin needs-z needs-z-too
    dolib.so libown.so
    insinto /opt/lab/stubs
    doins libstubbed.so
"#;

fn findings(project: &Project) -> Vec<String> {
    let results = project.results();
    let cells = results["cells"].as_array().unwrap();
    assert!(!cells.is_empty());
    let notes = cells.iter().flat_map(|it| it["notes"].as_array().unwrap());
    notes
        .map(|note| note.as_str().unwrap())
        .filter(|note| !note.contains("no sandbox"))
        .map(|note| note.replace(", which no run-time dependency provides", ""))
        .collect()
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_library_that_is_only_there_by_luck_is_reported_with_its_file() {
    let lab = Lab::new(&format!(
        "use: {{static-libs: }}\ndepend: dev-libs/gmp\nrdepend: static-libs? ( sys-process/numactl )\n{LINKS}"
    ));
    for _from_the_cache in [false, true] {
        lab.test(&["--build-only"])
            .ok()
            .says("needs-gmp needs libgmp.so.10, which no run-time dependency provides");
        assert_eq!(
            findings(&lab),
            [
                "/usr/bin/needs-gmp needs libgmp.so.10",
                "/usr/bin/needs-numa needs libnuma.so.1",
                "/usr/bin/needs-stubbed needs libstubbed.so",
                "/usr/bin/needs-z (and 1 more) needs libz.so.1",
            ]
        );
    }

    let declared = "rdepend: |
  dev-libs/gmp:=
  || ( sys-process/numactl sys-libs/ncurses )
  virtual/zlib
optional-libraries: {names: libstub*, reason: it comes with the $(hardware)}";
    lab.add("lab", &format!("{declared}\n{LINKS}"));
    lab.test(&["--build-only"]).ok();
    assert_eq!(findings(&lab), [""; 0]);
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_the_toolkit_and_a_library_for_two_majors_are_clean_until_a_declaration_goes() {
    let project = stack_project();
    let build = |packages: &[&str]| {
        project.run("generate").ok();
        let mut test = project.command(&["test", "--build-only", "--sm=90", "--cuda=13.0"]);
        test.args(["--accept-license", "*"]).args(packages);
        run(test.args(Demo::setup("bubblewrap"))).ok();
        findings(&project)
    };
    assert_eq!(build(&["nvidia-cuda-toolkit", "cudnn", "cudss"]), [""; 0]);

    project.edit("specs/dev-libs/cudss/package.yaml", "libmpi.so.40, ", "");
    let found = build(&["cudss"]);
    assert_eq!(found.len(), 1, "{found:?}");
    assert!(found[0].contains("libcudss_commlayer_") && found[0].ends_with("libmpi.so.40"));
}

#[test]
fn an_optional_library_needs_a_reason_and_a_plain_name() {
    let spec = crate::support::SOURCE_SPEC;
    for (value, complaint) in [
        ("{names: libmpi.so.40}", "reason"),
        ("{names: '*', reason: all}", "a library's name"),
        ("{names: lib$(id), reason: code}", "a library's name"),
    ] {
        let project = Project::with_demo(&format!("{spec}optional-libraries: {value}\n"));
        project.run("generate").exits(2).says(complaint);
    }
}
