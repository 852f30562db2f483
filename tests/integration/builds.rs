//! Tests of each kind of build from source, with real emerge.

use crate::support::{Demo, Project, SOURCE_SPEC, System, outcomes};

fn spec(build: &str) -> String {
    SOURCE_SPEC.replace("  cmake:\n", build)
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_python_package_is_tested_as_built_and_imported_once_installed() {
    let project = Project::with_tree(
        "wheel",
        &spec("  python: {backend: setuptools}\ntest: {pytest: {tests: }}\n"),
    );
    let tested = project
        .run(&format!(
            "test --json {}",
            Demo::setup("bubblewrap").join(" ")
        ))
        .ok()
        .json();
    assert_eq!(
        Vec::from_iter(outcomes(&tested["cells"][0]).into_values()),
        ["passed"]
    );

    let system = System::new(&project);
    system.emerge("app-misc/demo");
    let imported = system.sh("python3 -c 'import doubling; print(doubling.double(4))'");
    assert_eq!(imported.ok().stdout, "8\n");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_meson_package_takes_an_option_by_flag_and_runs_its_own_tests() {
    let build = "  meson:
    options: {'loud?': {word: HELLO}}
    products: {programs: hello}
use: {loud: Shout}
test: {depend: dev-build/make}
";
    let project = Project::with_tree("hello", &spec(build));
    let system = System::new(&project);
    system
        .sh("FEATURES=test emerge app-misc/demo")
        .ok()
        .says("it starts");
    assert_eq!(
        system
            .sh("hello; USE=loud emerge app-misc/demo >&2; hello")
            .ok()
            .stdout,
        "hello\nHELLO\n"
    );
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn make_installs_a_list_and_a_missing_product_fails_a_replaced_phase() {
    let build = "  make:
    variables: {WORD: made}
    install:
      - {programs: hello, libraries: lib*.so}
      - {files: [meson.*], to: /usr/share/demo, use: extra}
    products: {programs: hello, libraries: hello}
use: {extra: More}
";
    let project = Project::with_tree("hello", &spec(build));
    let system = System::new(&project);
    system
        .sh("emerge app-misc/demo; hello | grep made; test ! -e /usr/share/demo")
        .ok();
    system
        .sh("USE=extra emerge app-misc/demo; ls /usr/share/demo/meson.build /usr/lib*/libhello.so")
        .ok();

    project.append(
        "specs/app-misc/demo/package.yaml",
        "phases: {src_install: dobin hello}\n",
    );
    project.run("generate").ok();
    system
        .sh("emerge app-misc/demo")
        .exits(1)
        .says("These expected files are missing: libhello");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn portage_follows_a_move_and_asks_for_a_restricted_file() {
    let project = Project::with_tree("hello", &spec("  meson:\n"));
    let system = System::new(&project);
    system.emerge("app-misc/demo");
    project.bash("mkdir specs/dev-util; mv specs/{app-misc,dev-util}/demo; printf key > $DISTDIR/key-1.txt").ok();
    let more = "moved-from: app-misc/demo\ndistfiles: {url: https://example.org/ask, name: key-1.txt, fetch-restricted: true}\n";
    project.append("specs/dev-util/demo/package.yaml", more);
    project
        .bash("nvoverlay bump demo --to 1.0; rm $DISTDIR/key-1.txt")
        .ok();

    system
        .sh("emaint --fix moveinst; portageq has_version / dev-util/demo")
        .ok();
    system
        .sh("emerge dev-util/demo")
        .exits(1)
        .says("Download key-1.txt into DISTDIR");
    system
        .sh("printf key > /var/cache/distfiles/key-1.txt; emerge dev-util/demo")
        .ok();
}
